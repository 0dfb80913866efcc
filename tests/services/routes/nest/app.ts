import "reflect-metadata";
import {
  Controller,
  Delete,
  Get,
  HttpCode,
  HttpStatus,
  Module,
  Post,
  Put,
  RequestMethod,
  VERSION_NEUTRAL,
  Version,
  VersioningType,
} from "@nestjs/common";
import { NestFactory, RouterModule } from "@nestjs/core";

@Controller({ path: "books", version: ["1", "2"] })
class BooksController {
  @Get()
  @HttpCode(206)
  list() {
    return [];
  }

  @Delete(":id")
  @Version("3")
  @HttpCode(HttpStatus.NO_CONTENT)
  remove() {}
}

@Controller()
class RootController {
  @Get("health")
  @Version(VERSION_NEUTRAL)
  @HttpCode(203)
  health() {
    return "ok";
  }

  @Post("health")
  @HttpCode(202)
  check() {}
}

@Controller("loans")
class LoansController {
  @Put()
  @HttpCode(205)
  renew() {}
}

@Module({ controllers: [LoansController] })
class LoansModule {}

@Module({
  imports: [LoansModule, RouterModule.register([{ path: "desk", children: [{ path: "front", module: LoansModule }] }])],
  controllers: [BooksController, RootController],
})
class AppModule {}

const app = await NestFactory.create(AppModule, { logger: false });
app.setGlobalPrefix(process.env.PREFIX ?? "api", { exclude: [{ path: "health", method: RequestMethod.GET }] });
app.enableVersioning({ type: VersioningType.URI, defaultVersion: "1" });
await app.init();
for (const { route } of app.getHttpAdapter().getInstance().router.stack) {
  for (const method of Object.keys(route?.methods ?? {})) console.log(method, route.path);
}
await app.close();

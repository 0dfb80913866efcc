// A ticket desk. It serves a few requests of its own on loopback, and ends.
import "reflect-metadata";
import { Module, ValidationPipe } from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import { TicketsController } from "./tickets.controller";
import { CLOCK, TicketsService } from "./tickets.service";

@Module({
  controllers: [TicketsController],
  providers: [TicketsService, { provide: CLOCK, useFactory: () => () => 1_700_000_000 }],
})
class AppModule {}

async function bootstrap(): Promise<void> {
  const app = await NestFactory.create(AppModule);
  app.useGlobalPipes(new ValidationPipe({ transform: true, whitelist: true }));
  app.enableCors();
  await app.listen(0, "127.0.0.1");

  const url = `${await app.getUrl()}/tickets`;
  const headers = { "x-desk": "front", "content-type": "application/json" };
  const replies = [
    await fetch(url, { method: "POST", headers, body: JSON.stringify({ mail: "a@example.org", seats: 2 }) }),
    await fetch(url, { method: "POST", headers, body: JSON.stringify({ mail: "no", seats: 0 }) }),
    await fetch(url, { method: "POST" }),
    await fetch(`${url}/1`),
    await fetch(`${url}/9`),
  ];
  await Promise.all(replies.map((reply) => reply.text()));
  await app.close();
  const statuses = replies.map((reply) => reply.status).join();
  if (statuses !== "201,400,403,200,404") throw new Error(`unexpected statuses: ${statuses}`);
}

void bootstrap();

import {
  Body,
  type CallHandler,
  type CanActivate,
  Controller,
  type ExecutionContext,
  Get,
  Injectable,
  type NestInterceptor,
  Param,
  ParseIntPipe,
  Post,
  UseGuards,
  UseInterceptors,
} from "@nestjs/common";
import { map, type Observable } from "rxjs";
import { Order, type Ticket, TicketsService } from "./tickets.service";

@Injectable()
class DeskGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    return context.switchToHttp().getRequest<{ headers: Record<string, string> }>().headers["x-desk"] === "front";
  }
}

@Injectable()
class Envelope implements NestInterceptor {
  intercept(_context: ExecutionContext, next: CallHandler): Observable<unknown> {
    return next.handle().pipe(map((data) => ({ data })));
  }
}

@Controller("tickets")
@UseInterceptors(Envelope)
export class TicketsController {
  constructor(private readonly tickets: TicketsService) {}

  @Post()
  @UseGuards(DeskGuard)
  create(@Body() order: Order): Ticket {
    return this.tickets.sell(order);
  }

  @Get(":id")
  show(@Param("id", ParseIntPipe) id: number): Ticket {
    return this.tickets.find(id);
  }
}

import { Inject, Injectable, NotFoundException, type OnModuleDestroy } from "@nestjs/common";
import { Transform } from "class-transformer";
import { IsEmail, IsInt, Min } from "class-validator";

export const CLOCK = Symbol("clock");

export class Order {
  @IsEmail()
  @Transform(({ value }) => String(value).toLowerCase())
  mail: string;

  @IsInt()
  @Min(1)
  seats: number;
}

export interface Ticket extends Order {
  soldAt: number;
}

@Injectable()
export class TicketsService implements OnModuleDestroy {
  private readonly sold: Ticket[] = [];

  constructor(@Inject(CLOCK) private readonly now: () => number) {}

  sell(order: Order): Ticket {
    this.sold.push({ ...order, soldAt: this.now() });
    return this.find(this.sold.length);
  }

  find(id: number): Ticket {
    const ticket = this.sold[id - 1];
    if (!ticket) throw new NotFoundException();
    return ticket;
  }

  onModuleDestroy(): void {
    this.sold.length = 0;
  }
}

/** Nothing calls this. */
export function restore(file: string): Promise<void> {
  return require("tar").extract({ file });
}

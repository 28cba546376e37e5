import { z } from "zod";
import type { Account, Happening, Ignored } from "../../domain/forge-events.ts";

export type Header = (name: string) => string | undefined;

/** How one kind of forge words its webhooks. The readers throw a `ZodError` for a payload that lacks what they need. */
export interface Dialect {
  isAuthentic(header: Header, body: Buffer, secret: string): boolean;
  deliveryId(header: Header): string | undefined;
  eventName(header: Header): string | undefined;
  /** By the event's name. */
  readers: Record<string, (payload: unknown) => Happening | Ignored>;
  origin(payload: unknown): { repo: string; sender: Account };
}

export const OptionalText = z
  .string()
  .nullish()
  .transform((text) => text ?? "");

/** It must fit the database's integer. */
export const ThreadNumber = z.int32().positive();

export function reader<Shape extends z.ZodRawShape>(
  shape: Shape,
  read: (payload: z.infer<z.ZodObject<Shape>>) => Happening | Ignored,
): (payload: unknown) => Happening | Ignored {
  const schema = z.object(shape);
  return (payload) => read(schema.parse(payload));
}

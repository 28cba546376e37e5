import { z } from "zod";
import { Command, EnvName, Name, text } from "./fields.ts";
import { strict } from "./parse.ts";
import { ImageName } from "./sandbox.ts";
import { MAX_COMMAND_CHARS } from "./size-limits.ts";

const MAX_SERVICES = 10;

export const Variables = z.record(EnvName, z.union([text(MAX_COMMAND_CHARS), z.literal(""), z.number(), z.boolean()]));
export type Variables = z.infer<typeof Variables>;

export function asStrings(variables: Variables = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, String(value)]));
}

export const Service = strict({
  image: ImageName.optional().describe("Runs in a container that shares the sandbox's loopback"),
  run: Command.optional().describe("Instead of image: a command that runs in the sandbox, after setup"),
  port: z.int().min(1).max(65_535),
  env: Variables.optional(),
  ready: Command.optional().describe("Succeeds once the service can be used. It runs where the service does"),
  timeoutSeconds: z.number().positive().max(1800).optional().describe("How long it may take to get ready; 120"),
}).refine(({ image, run }) => !image !== !run, "needs either image or run");
export type Service = z.infer<typeof Service>;

export const Services = z
  .record(Name, Service)
  .refine((services) => Object.keys(services).length <= MAX_SERVICES, `has more than ${MAX_SERVICES} services`);
export type Services = z.infer<typeof Services>;

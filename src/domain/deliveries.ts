import { z } from "zod";
import { EnvName, Name, text } from "./fields.ts";
import { strict } from "./parse.ts";
import { JobFilter } from "./receipt.ts";

export const HookConfig = strict({
  secretEnv: EnvName,
  signatureHeader: z
    .string()
    .regex(/^[\w-]+$/, "must be the name of a header")
    .toLowerCase()
    .default("x-hub-signature-256"),
  groupBy: text(200).optional().describe("A dotted path to the field that is the same whenever one alert repeats"),
});
export type HookConfig = z.infer<typeof HookConfig>;

export const WebhooksConfig = strict({
  hooks: z.record(Name, HookConfig).default({}),
  maxRunsPerThread: z.int().min(1).default(5),
  pollMinutes: z.number().min(0.001).max(1440).default(5).describe("How often each open pull request is looked at"),
  keepDays: z.int().min(7).default(30).describe("How long a delivery's fate can be looked up"),
});

export const Fate = z.enum(["pending", "started", "recorded", "ignored", "failed"]);
export type Fate = z.infer<typeof Fate>;

export const WebhookDelivery = z.object({
  id: z.string().describe("The id that the sender gave it"),
  source: z.string().describe("The forge's name, or hooks/<name>"),
  event: z.string().describe("As the sender calls it"),
  repo: z.string().nullable(),
  sender: z.string().nullable(),
  fate: Fate,
  reason: z.string().nullable(),
  jobs: z.array(z.string()),
  receivedAt: z.iso.datetime(),
});
export type WebhookDelivery = z.infer<typeof WebhookDelivery>;

export const DeliveryFilter = z.object({
  id: text(200).optional(),
  source: text(100).optional(),
  fate: Fate.optional(),
  ...JobFilter.pick({ repo: true, limit: true, cursor: true }).shape,
});
export type DeliveryFilter = z.infer<typeof DeliveryFilter>;

import { z } from "zod";
import { EnvName, HttpUrl, text } from "./fields.ts";
import { strict } from "./parse.ts";
import { PluginRef } from "./plugged.ts";

export const ModelName = text(200).regex(/^[\w.-]+\/\S+$/, "must be PROVIDER/MODEL, such as openai/gpt-6.2-sol");

/** A list goes from the cheapest to the strongest, and serves for both fallback and escalation. */
export const ModelChoice = z.union([ModelName, z.array(ModelName).min(1).max(10)]);
export type ModelChoice = z.infer<typeof ModelChoice>;

/** With no choice, the one entry is `undefined`, which stands for the default model. */
export function modelNamesOf(choice: ModelChoice | undefined): (string | undefined)[] {
  return Array.isArray(choice) ? choice : [choice];
}

/** US dollars a million tokens. A cache price that is not given is the input price. */
export const Price = strict({
  input: z.number().min(0),
  output: z.number().min(0),
  cacheRead: z.number().min(0).optional(),
  cacheWrite: z.number().min(0).optional(),
});
export type Price = z.infer<typeof Price>;

/** How an endpoint departs from its protocol. It is always stated, never guessed from a URL. */
export const Dialect = strict({
  systemRole: z.enum(["system", "developer"]),
  maxTokensField: z.enum(["max_tokens", "max_completion_tokens"]),
  streamUsage: z.boolean(),
  returnReasoning: z.enum(["as-received", "always", "never"]),
  cacheMarkers: z.boolean(),
  images: z.boolean(),
  thinking: z.enum([
    "reasoning_effort",
    "thinking.type",
    "reasoning.effort",
    "enable_thinking",
    "chat_template_kwargs",
  ]),
}).partial();
export type Dialect = z.infer<typeof Dialect>;

export const ModelConfig = strict({
  contextWindow: z.int().min(1024),
  maxOutputTokens: z.int().positive(),
  price: Price,
  effort: z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"]),
  dialect: Dialect,
}).partial();
export type ModelConfig = z.infer<typeof ModelConfig>;

export const Protocol = z.enum(["openai-completions", "openai-responses", "anthropic-messages"]);
export type Protocol = z.infer<typeof Protocol>;

/** All optional, because an entry named after a built-in provider changes only what it states. */
export const ProviderConfig = strict({
  protocol: z.union([Protocol, PluginRef]),
  baseUrl: HttpUrl,
  apiKeyEnv: EnvName,
  dialect: Dialect,
  maxConcurrentCalls: z.int().positive().describe("Across all workers"),
  stallSeconds: z.number().positive().max(86_400).describe("How long a reply may be silent"),
  models: z.record(z.string(), ModelConfig.prefault({})),
}).partial();
export type ProviderConfig = z.infer<typeof ProviderConfig>;

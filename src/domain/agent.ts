import { z } from "zod";
import { Command, Name } from "./fields.ts";
import { Image } from "./image.ts";
import { strict } from "./parse.ts";
import { ModelName } from "./provider.ts";
import { AcpSettings, McpServer } from "./toolset.ts";

export const AgentSettings = strict({
  test: Command.optional().describe("A faster test command for the agent. The gate still runs the full one"),
  preset: Name.describe("minimal, standard, full, code, or one of the operator's"),
  tools: z.array(Name).optional().describe("Beside the preset's"),
  mcp: z.record(Name, McpServer).optional(),
  subagentModel: ModelName.optional(),
  plugin: Name.optional().describe("An agent that a plugin adds, which works in place of ours"),
  acp: AcpSettings.optional().describe("An outside agent, which works in place of ours"),
});
export type AgentSettings = z.infer<typeof AgentSettings>;

export const AGENT_DEFAULTS: AgentSettings = { preset: "standard" };

export const Limits = strict({
  steps: z.int().positive(),
  minutes: z.number().positive().max(10_080),
  costUsd: z.number().positive(),
  tokens: z.int().positive().optional(),
});
export type Limits = z.infer<typeof Limits>;

export const LIMIT_DEFAULTS: Limits = { steps: 150, minutes: 45, costUsd: 5 };

export const ToolDefinition = z.object({
  name: z.string(),
  description: z.string(),
  parameters: z.record(z.string(), z.unknown()),
});
export type ToolDefinition = z.infer<typeof ToolDefinition>;

/** `arguments` is the model's own text, which need not be valid JSON. */
export const ToolCall = z.object({ id: z.string(), name: z.string(), arguments: z.string() });
export type ToolCall = z.infer<typeof ToolCall>;

export const ToolResult = z.object({
  id: z.string(),
  text: z.string(),
  images: z.array(Image).optional(),
  failed: z.boolean(),
  ms: z.number(),
});
export type ToolResult = z.infer<typeof ToolResult>;

/** `inputTokens` includes the tokens read from and written to the cache. */
export const TokenUsage = z.object({
  inputTokens: z.number(),
  cachedTokens: z.number(),
  cacheWriteTokens: z.number(),
  outputTokens: z.number(),
});
export type TokenUsage = z.infer<typeof TokenUsage>;

export const Reply = z.object({
  model: z.string(),
  text: z.string(),
  reasoning: z.string(),
  stop: z.enum(["end", "pause", "length", "refusal"]),
  usage: TokenUsage,
  usageEstimated: z.boolean(),
  costUsd: z.number().nullable(),
  ms: z.number(),
  native: z.unknown().describe("The reply in the provider's own form, which goes back to it unchanged"),
});
export type Reply = z.infer<typeof Reply>;

export const AGENT_EVENTS = {
  /** Starts an empty history. A `summary` conversation carries one `work` conversation over into the next. */
  "conversation.started": z.object({
    purpose: z.enum(["work", "summary"]),
    system: z.string(),
    tools: z.array(ToolDefinition),
  }),
  /** Every field of the request beside the conversation, in force until the next such event. */
  "model.settings": z.object({ model: z.string(), protocol: z.string(), settings: z.record(z.string(), z.unknown()) }),
  "model.prompt": z.object({ text: z.string(), images: z.array(Image).optional() }),
  /** The provider would not take the request's images, so the history goes on without them. */
  "model.images_refused": z.object({ error: z.string() }),
  "model.reply": Reply,
  "model.retry": z.object({ error: z.string(), waitMs: z.number() }),
  "tool.call": ToolCall,
  "tool.result": ToolResult,
  "agent.finished": z.object({ summary: z.string(), gaveUp: z.boolean() }),
};

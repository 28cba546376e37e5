import type { Reply, TokenUsage, ToolCall } from "../../domain/agent.ts";
import type { AssistantMessage, Conversation } from "../conversation.ts";
import { ModelError } from "../model.ts";
import type { Endpoint } from "./endpoint.ts";

export type Body = Record<string, unknown>;

export interface RawReply extends Pick<Reply, "text" | "reasoning" | "stop" | "native"> {
  calls: ToolCall[];
  usage?: TokenUsage;
  /** Set by a provider that says what it charged. */
  costUsd?: number;
}

/** One wire protocol. */
export interface Adapter {
  /** `cacheKey` is the same for all requests of one job. */
  settings(endpoint: Endpoint, maxOutputTokens: number, cacheKey: string): Body;
  render(conversation: Conversation, endpoint: Endpoint): Body;
  send(endpoint: Endpoint, body: Body, fetch: typeof globalThis.fetch): Promise<RawReply>;
}

/** Options that keep both SDKs from reading the environment, logging or retrying by themselves. */
export function clientOptions(endpoint: Endpoint, fetch: typeof globalThis.fetch) {
  return {
    baseURL: endpoint.baseUrl,
    apiKey: endpoint.apiKey ?? "none",
    fetch,
    maxRetries: 0,
    logLevel: "off",
  } as const;
}

/** Reasoning is signed for the model that wrote it, so another model gets only the text and the calls. */
export function nativeFor<Native>(message: AssistantMessage, endpoint: Endpoint): Native | undefined {
  return message.model === endpoint.name ? ((message.native ?? undefined) as Native | undefined) : undefined;
}

/** Providers refuse a history with an empty reply in it. */
export function textOf(message: AssistantMessage): string {
  return message.text.trim() || message.calls.length > 0 ? message.text : "(no reply)";
}

/** They also refuse their own model's malformed arguments. */
export function validArguments(text: string): string {
  return jsonObjectIn(text) ? text : "{}";
}

export function jsonObjectIn(text: string): Body | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Body) : undefined;
  } catch {
    return undefined;
  }
}

/** Both SDKs end a cut stream as if it were whole. */
export function cutShort(): ModelError {
  return new ModelError("transient", "The reply stopped before its end.");
}

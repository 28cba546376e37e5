import { isDeepStrictEqual } from "node:util";
import type { Reply, ToolCall } from "../domain/agent.ts";
import { type EventLog, lastEvent } from "../domain/events.ts";
import type { Conversation } from "./conversation.ts";

export interface Completion {
  reply: Reply;
  calls: ToolCall[];
}

export interface Model {
  /** `provider/model`. */
  name: string;
  protocol: string;
  /** How hard it was asked to think, if it was. */
  effort?: string;
  contextWindow: number;
  maxOutputTokens: number;
  /** The fields that every request has beside the conversation. */
  settings: Record<string, unknown>;
  /** The body that `complete` sends. */
  request(conversation: Conversation): Record<string, unknown>;
  /** One try. Rejects with a `ModelError`, or with the signal's reason. */
  complete(conversation: Conversation, signal: AbortSignal): Promise<Completion>;
}

/** Logs what every request to the model holds beside the conversation, unless that is in force already. */
export function logSettings({ name, protocol, settings }: Model, log: EventLog): void {
  const data = { model: name, protocol, settings };
  if (!isDeepStrictEqual(lastEvent(log.events, "model.settings")?.data, data))
    void log.append({ type: "model.settings", data });
}

/** Sorted by who can act: waiting mends `transient`, a shorter history `overflow`, one with no images
 * `images`, and only a person `fatal`. */
export class ModelError extends Error {
  readonly kind: "transient" | "overflow" | "images" | "fatal";
  readonly retryAfterMs?: number;

  constructor(kind: ModelError["kind"], message: string, options?: ErrorOptions & { retryAfterMs?: number }) {
    super(message, options);
    this.kind = kind;
    this.retryAfterMs = options?.retryAfterMs;
  }
}

const IMAGE_TOKENS = 1600;

/** As our events and the three protocols spell it. */
function isImageData(key: string, item: unknown): boolean {
  return typeof item === "string" && (key === "data" || (key.endsWith("url") && item.startsWith("data:image/")));
}

/** On the high side for code and English, since it guards limits. */
export function estimateTokens(value: unknown): number {
  const text = JSON.stringify(value, (key, item) => (isImageData(key, item) ? " ".repeat(3 * IMAGE_TOKENS) : item));
  return Math.ceil(Buffer.byteLength(text) / 3);
}

import type { Reply, ToolCall, ToolDefinition, ToolResult } from "../domain/agent.ts";
import { type EventData, eventsSince, type JobEvent, lastEvent } from "../domain/events.ts";
import type { Image } from "../domain/image.ts";

const NO_IMAGE = "[An image was left out: the model cannot take it.]";

export type AssistantMessage = Reply & { role: "assistant"; calls: ToolCall[] };

export type Message =
  { role: "user"; text: string; images?: Image[] } | AssistantMessage | (ToolResult & { role: "tool"; call: ToolCall });

export interface Conversation {
  purpose: "work" | "summary";
  system: string;
  tools: ToolDefinition[];
  messages: Message[];
  /** The last reply's calls that have no result yet. */
  pending: ToolCall[];
  /** An outside agent's request, which is sent in place of all the above. */
  relay?: Relay;
}

export interface Relay {
  body: Record<string, unknown>;
  /** Its `anthropic-beta` header. */
  beta?: string;
  /** Passes a successful answer on, and gives it back as a stream of events. */
  tap(answer: Response): Promise<Response>;
}

/** What the model sees is a function of the log and of nothing else, so a job can go on from any point of it. */
export function conversationOf(events: readonly JobEvent[]): Conversation | undefined {
  const start = lastEvent(events, "conversation.started");
  if (!start) return undefined;
  const messages: Message[] = [];
  const pending: ToolCall[] = [];
  let calls: ToolCall[] = [];
  for (const event of eventsSince(events, "conversation.started")) {
    if (event.type === "model.prompt") messages.push({ ...event.data, role: "user" });
    if (event.type === "model.images_refused") dropRefusedImages(messages);
    if (event.type === "model.reply") {
      calls = [];
      messages.push({ ...event.data, role: "assistant", calls });
    }
    if (event.type === "tool.call") {
      calls.push(event.data);
      pending.push(event.data);
    }
    // By order, because some servers give every call the same id.
    if (event.type === "tool.result") messages.push({ ...event.data, role: "tool", call: pending.shift() as ToolCall });
  }
  return { ...start.data, messages, pending };
}

type EventOf<Type> = Extract<JobEvent, { type: Type }>;

export function answeredCalls(
  events: readonly JobEvent[],
): { call: EventOf<"tool.call">; result: EventOf<"tool.result"> }[] {
  const calls = events.filter((event) => event.type === "tool.call");
  const results = events.filter((event) => event.type === "tool.result");
  return results.map((result, index) => ({ call: calls[index] as EventOf<"tool.call">, result }));
}

/** The task, and the prompts that were logged before any conversation was there to take them. */
export function openingOf(task: string, events: readonly JobEvent[]): EventData<"model.prompt"> {
  return joinPrompts([{ text: task }, ...promptsIn(events)]);
}

export function promptsIn(events: readonly JobEvent[]): EventData<"model.prompt">[] {
  return events.flatMap(({ type, data }) => (type === "model.prompt" ? data : []));
}

export function joinPrompts(prompts: EventData<"model.prompt">[]): EventData<"model.prompt"> {
  const images = prompts.flatMap((prompt) => prompt.images ?? []);
  return { text: prompts.map(({ text }) => text).join("\n\n"), ...(images.length > 0 && { images }) };
}

export function imagesOf(message: Message): Image[] {
  return (message.role !== "assistant" && message.images) || [];
}

export function withoutImages(message: Message): Message {
  if (message.role === "assistant" || !message.images?.length) return message;
  return { ...message, text: `${message.text}\n${NO_IMAGE}`, images: [] };
}

/** Those that no reply has followed go first, since a history that was answered is best left as it is. */
function dropRefusedImages(messages: Message[]): void {
  const unseen = messages.findLastIndex((message) => message.role === "assistant") + 1;
  const from = messages.slice(unseen).flatMap(imagesOf).length > 0 ? unseen : 0;
  messages.push(...messages.splice(from).map(withoutImages));
}

import type { ToolDefinition } from "../domain/agent.ts";
import { eventsSince, type JobEvent, type NewEvent } from "../domain/events.ts";
import { clipMiddle } from "../domain/text.ts";
import { type AssistantMessage, type Conversation, imagesOf, type Message } from "./conversation.ts";
import { estimateTokens, type Model } from "./model.ts";

// A history is never edited: that would void the prompt cache, and Claude refuses it. A new one starts from a summary.

const FULL_AT = 0.85;
const MAX_TRANSCRIPT_CHARS = 240_000;
const MAX_MESSAGE_CHARS = 2000;
const STAND_IN_CHARS = 16_000;
const SUMMARISER = `Below is the record of an engineer's unfinished work. Write the notes from which they will go on, \
with nothing else to hand: what was learned, files changed, what was tried and failed, the state of the tests, \
any feedback not yet dealt with, and the next steps.`;

export function isFull({ messages }: Conversation, model: Model): boolean {
  const index = messages.findLastIndex((message) => message.role === "assistant");
  const last = messages[index];
  if (last?.role !== "assistant") return false;
  const added = estimateTokens(messages.slice(index + 1).map((message) => [message.text, imagesOf(message)]));
  return last.usage.inputTokens + last.usage.outputTokens + added > roomOf(model) * FULL_AT;
}

/** A retry can change the tools, which a conversation cannot. */
export function hasOtherTools({ purpose, tools }: Conversation, offered: ToolDefinition[]): boolean {
  return purpose === "work" && String(tools.map(({ name }) => name)) !== String(offered.map(({ name }) => name));
}

export function startSummary({ messages }: Conversation, model: Model): NewEvent[] {
  // After an overflow the stated window may be wrong, so also stay well below what did fit.
  const fitted = messages.findLast((message) => message.role === "assistant")?.usage.inputTokens ?? roomOf(model);
  const maxChars = Math.min(MAX_TRANSCRIPT_CHARS, 2 * Math.min(roomOf(model), Math.max(fitted, 2000)));
  const transcript = clipMiddle(messages.map(describe).join("\n\n"), maxChars);
  return [
    { type: "conversation.started", data: { purpose: "summary", system: SUMMARISER, tools: [] } },
    { type: "model.prompt", data: { text: transcript } },
  ];
}

/** The first conversation's opening, word for word, and then the summary. */
export function resumeFromSummary(
  { messages }: Conversation,
  events: readonly JobEvent[],
  model: Model,
  tools: ToolDefinition[],
): NewEvent[] {
  const [transcript, reply] = [messages[0] as Message, messages.at(-1) as AssistantMessage];
  // A model that refuses, or thinks until its output is used up, must not cost the agent all that it knew.
  const isUsable = reply.stop !== "refusal" && reply.text.trim() !== "";
  const summary = isUsable ? reply.text : clipMiddle(transcript.text, Math.min(STAND_IN_CHARS, roomOf(model)));
  const start = events.find((event) => event.type === "conversation.started");
  const task = start && events[events.indexOf(start) + 1];
  if (!start || task?.type !== "model.prompt") throw new Error("A summary follows no conversation");
  const text = `${task.data.text}\n\nYou have been working on this. Your notes so far:\n${summary}`;
  return [
    { type: start.type, data: { ...start.data, tools } },
    { type: "model.prompt", data: { text } },
  ];
}

/** A conversation with no reply yet cannot be made any shorter. */
export function canCompact(events: readonly JobEvent[]): boolean {
  return eventsSince(events, "conversation.started").some((event) => event.type === "model.reply");
}

function roomOf(model: Model): number {
  return model.contextWindow - Math.min(model.maxOutputTokens, model.contextWindow / 2);
}

function describe(message: Message): string {
  if (message.role === "user") return `[request]\n${message.text}`;
  if (message.role === "assistant") return `[engineer]\n${message.text}`;
  const call = `${message.call.name} ${message.call.arguments}`;
  return `[${clipMiddle(call, MAX_MESSAGE_CHARS)}]\n${clipMiddle(message.text, MAX_MESSAGE_CHARS)}`;
}

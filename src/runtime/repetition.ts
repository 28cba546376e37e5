import type { ToolCall } from "../domain/agent.ts";
import type { Message } from "./conversation.ts";

/** How far back a call is compared, which also catches short cycles. */
const WINDOW = 4;
const WARN_AT = 2;
export const STOP_AT = 7;

export const WARNING =
  "\n[You are repeating a call with the same result. Change your approach, or the job will be stopped.]";

/** For how many calls in a row the agent has learned nothing. Polling whose output changes does not count. */
export function staleStreak(messages: Message[], next?: { call: ToolCall; text: string }): number {
  const results = messages.filter((message) => message.role === "tool").slice(-(STOP_AT + WINDOW));
  const seen = [...results, ...(next ? [next] : [])].map(({ call, text }) =>
    [call.name, call.arguments, text.replace(WARNING, "")].join("\0"),
  );
  const lastNew = seen.findLastIndex((each, index) => !seen.slice(Math.max(0, index - WINDOW), index).includes(each));
  return seen.length - 1 - lastNew;
}

export function withWarning(messages: Message[], call: ToolCall, text: string): string {
  return staleStreak(messages, { call, text }) >= WARN_AT ? text + WARNING : text;
}

import type { JobEvent } from "./events.ts";

/** Encoded or repeated content, in which nobody would look for a word. */
const UNREAD_KEYS = new Set([
  "native",
  "images",
  "tools",
  "system",
  "id",
  "tree",
  "digest",
  "imageId",
  "model",
  "stop",
]);
// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code must not stick to the word after it
const COLOUR_CODE = /\x1b\[[\d;?]*[A-Za-z]/g;

/** What a search reads of an event. The server and the dashboard share it, so that they find the same. */
export function textOfEvent(event: JobEvent): string {
  const strings = (value: unknown): string[] => {
    if (typeof value === "string") return [value];
    if (typeof value !== "object" || value === null) return [];
    return Object.entries(value).flatMap(([key, each]) => (UNREAD_KEYS.has(key) ? [] : strings(each)));
  };
  const data = event.type === "tool.call" ? [event.data.name, argumentsOf(event.data)] : event.data;
  return strings(data).join("\n").replace(COLOUR_CODE, "");
}

/** The model's own text where that is no JSON. */
export function argumentsOf(call: { arguments: string }): unknown {
  try {
    return JSON.parse(call.arguments);
  } catch {
    return call.arguments;
  }
}

/** In lower case, each once. Scripts that have no spaces give a word for each character. */
export function wordsOf(text: string): string[] {
  const spaced = text.toLowerCase().replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu, " $& ");
  const words = spaced.matchAll(/([\p{L}\p{N}\p{M}]{1,40})[\p{L}\p{N}\p{M}]*/gu);
  return [...new Set(Array.from(words, (match) => match[1] as string))];
}

import { stripVTControlCharacters } from "node:util";

/** Postgres refuses NUL and lone surrogates. They go before the model sees a text, so that the log replays exactly. */
export function storable(text: string): string {
  return text.replace(/[\0\p{Surrogate}]/gu, "\uFFFD");
}

/** Keeps both ends: a command's first lines say what ran and its last lines say how it ended. */
export function clipMiddle(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const head = text.slice(0, Math.floor(maxChars / 3));
  const tail = text.slice(text.length - (maxChars - head.length));
  return storable(`${head}\n[${text.length - maxChars} characters left out]\n${tail}`);
}

/** Text that cannot drive a terminal. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}

export function oneLine(text: string, maxChars: number): string {
  const line = printable(text).replace(/\s+/g, " ").trim();
  return line.length <= maxChars ? line : storable(`${line.slice(0, maxChars - 1).trimEnd()}…`);
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split("\n").slice(-count).join("\n");
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatCost(costUsd: number | null): string {
  return costUsd === null ? "cost unknown" : `$${costUsd.toFixed(costUsd > 0 && costUsd < 0.1 ? 4 : 2)}`;
}

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

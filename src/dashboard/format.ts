import type { Receipt } from "../client/client.ts";

const EXACT = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
/** With the zone, since it stands beside schedules that name another. */
const DATE_TIME = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  year: "numeric",
  hour: "numeric",
  minute: "2-digit",
  timeZoneName: "short",
});
const SPANS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
] as const;

export const count = EXACT.format;
export const roughly = (value: number): string => (value < 10_000 ? EXACT : COMPACT).format(value);
export const percent = (share: number): string => `${Math.round(share * 100)}%`;
export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function money(usd: number | null): string {
  if (usd === null) return "Unknown";
  const digits = usd > 0 && usd < 0.095 ? 3 + Number(usd < 0.001) : 2;
  return `$${usd.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 59_500) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)}s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function relative(time: string, now: number): string {
  const ms = now - Date.parse(time);
  const span = SPANS.find(([, length]) => Math.abs(ms) >= length);
  if (!span) return ms < -5000 ? "in under 1m" : "just now";
  const text = `${Math.floor(Math.abs(ms) / span[1])}${span[0]}`;
  return ms < 0 ? `in ${text}` : `${text} ago`;
}

export const dateTime = (time: string): string => DATE_TIME.format(new Date(time));

/** "pr_opened" as "PR opened". */
export function label(name: string): string {
  const words = name
    .replace(/[_.-]/g, " ")
    .replace(/\bpr\b/, "PR")
    .replace("preexisting", "pre-existing");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export const firstLine = (text: string): string => text.trimStart().slice(0, 240).split("\n")[0] ?? "";
export const workMs = ({ timings }: Receipt): number => Object.values(timings).reduce((sum, ms) => sum + ms, 0);
export const isActive = ({ status }: Receipt): boolean => status === "queued" || status === "running";

export const VERDICTS = { green: ["good", "Passed"], flagged: ["warn", "Flagged"], red: ["bad", "Failed"] } as const;

import cronstrue from "cronstrue";
import type { Automation } from "./automation.ts";
import type { SchedulePreview } from "./automation-views.ts";
import { dueTimesOf, hasOffset, type Schedule, UNITS } from "./schedule.ts";
import { plural } from "./text.ts";

const NEXT_RUNS = 5;

/** When an automation runs: in words, and as its next due times. */
export function previewOf(on: Automation["on"], now: Date): SchedulePreview {
  const { schedule, label, command, ciFailed, hook } = on ?? {};
  const parts = [
    schedule && scheduleInWords(schedule),
    label && `when an issue is labelled "${label}"`,
    command && `on the comment ${command}`,
    ciFailed && `when CI fails on ${ciFailed.branches.join(" or ")}`,
    hook && `on the hook ${hook}`,
  ];
  const rule = parts.filter(Boolean).join("; ") || "only when asked";
  return {
    rule: rule.replace(/^./, (first) => first.toUpperCase()),
    nextRuns: schedule ? nextRuns(schedule, now) : [],
  };
}

function scheduleInWords({ cron, every, at = "", timezone = "UTC" }: Schedule): string {
  if (cron) return `${cronInWords(cron)} (${timezone})`;
  if (!every) return `once, at ${at.replace("T", " ")}${hasOffset(at) ? "" : ` (${timezone})`}`;
  const { name } = UNITS[every.at(-1) as keyof typeof UNITS];
  return `every ${plural(Number.parseInt(every, 10), name).replace(/^1 /, "")}`;
}

function cronInWords(cron: string): string {
  const words = cronstrue.toString(cron, { use24HourTimeFormat: true, throwExceptionOnParseError: false });
  // The library knows fewer spellings than the one that does the arithmetic.
  if (words.startsWith("An error")) return `cron ${cron}`;
  return cron.endsWith("* * *") && words.startsWith("At") && /\d:\d/.test(words) ? `${words}, every day` : words;
}

function nextRuns(schedule: Schedule, now: Date): string[] {
  const nextDue = dueTimesOf(schedule);
  const runs: string[] = [];
  for (let due = nextDue(now.getTime()); due !== undefined; due = nextDue(due)) {
    if (runs.push(new Date(due).toISOString()) === NEXT_RUNS) break;
  }
  return runs;
}

import { Cron } from "croner";
import { z } from "zod";
import { messageOf } from "./errors.ts";
import { text } from "./fields.ts";
import { nearest, strict } from "./parse.ts";
import { DAY_MS, firstShowing, isTimeZone, offsetAt, offsetChange } from "./time-zone.ts";

export const UNITS = {
  s: { name: "second", ms: 1000 },
  m: { name: "minute", ms: 60_000 },
  h: { name: "hour", ms: 3_600_000 },
  d: { name: "day", ms: DAY_MS },
  w: { name: "week", ms: 7 * DAY_MS },
};

const CronRule = text(200)
  .overwrite((rule) => rule.replace(/\s+/g, " "))
  .superRefine((rule, context) => {
    const problem = problemWith(rule);
    if (problem) context.addIssue(problem);
  });

const TimeZone = text(100).refine(isTimeZone, {
  error: ({ input }) =>
    `is not an IANA time zone; did you mean "${nearest(String(input), Intl.supportedValuesOf("timeZone"))}"?`,
});

const INTERVAL_HINT = "must be a whole number and one of s, m, h, d or w, such as 30m";
const TIME_HINT = "must be a date and a time, such as 2027-03-01T09:00";

export const Schedule = strict({
  cron: CronRule.optional().describe("Minute, hour, day of the month, month and day of the week"),
  every: z
    .string(INTERVAL_HINT)
    .regex(/^[1-9]\d{0,4}[smhdw]$/, INTERVAL_HINT)
    .optional(),
  at: z
    .string(TIME_HINT)
    // The check wants a T, and seconds before an offset.
    .overwrite((time) => time.replace(" ", "T").replace(/T\d\d:\d\d(?=[Z+-])/, "$&:00"))
    .check(z.iso.datetime({ local: true, offset: true, error: TIME_HINT }))
    .optional(),
  timezone: TimeZone.optional().describe("For cron, and for an at with no offset. The default is UTC"),
})
  .refine(({ cron, every, at }) => [cron, every, at].filter(Boolean).length === 1, "give one of cron, every and at")
  .refine(({ every, at = "", timezone }) => !(timezone && (every || hasOffset(at))), {
    path: ["timezone"],
    error: "has no bearing on an interval, or on a time that has its own offset; remove it, or use cron",
  });
export type Schedule = z.infer<typeof Schedule>;

/** Gives the first due time after an instant, both in milliseconds since 1970, or nothing if there is no more. */
export type NextDue = (after: number) => number | undefined;

export function dueTimesOf({ cron, every, at = "", timezone = "UTC" }: Schedule): NextDue {
  if (cron) {
    const isHourly = /^(\*(\/1)?|0-23)$/.test(cron.split(" ")[1] ?? "");
    return (isHourly ? byElapsedTime : byLocalTime)(localTimesOf(cron), timezone);
  }
  if (every) {
    // Counted from 1970, so that every scheduler arrives at the same instants.
    const ms = Number.parseInt(every, 10) * UNITS[every.at(-1) as keyof typeof UNITS].ms;
    return (after) => (Math.floor(after / ms) + 1) * ms;
  }
  const instant = hasOffset(at) ? Date.parse(at) : firstShowing(timezone, Date.parse(`${at}Z`));
  return (after) => (instant > after ? instant : undefined);
}

/** A time of day runs once: the first time if the clocks repeat it, and as they jump if they skip it. */
function byLocalTime(nextLocal: NextDue, zone: string): NextDue {
  return (after) => {
    for (let local = nextLocal(after + offsetAt(zone, after)); local !== undefined; local = nextLocal(local)) {
      const due = firstShowing(zone, local);
      if (due > after) return due;
    }
  };
}

/** A rule for every hour keeps its pace: it runs in both of a repeated hour, and makes up for no skipped one. */
function byElapsedTime(nextLocal: NextDue, zone: string): NextDue {
  return (after) => {
    for (let from = after; ;) {
      const offset = offsetAt(zone, from + 1);
      const local = nextLocal(from + offset);
      if (local === undefined) return undefined;
      const horizon = Math.min(local - offset, from + DAY_MS);
      const change = offsetChange(zone, from + 1, horizon);
      if (change === undefined && horizon === local - offset) return horizon;
      from = change === undefined ? horizon : change - 1;
    }
  };
}

/** The library sees only a clock that never changes. What a change means is decided above. */
function localTimesOf(rule: string): NextDue {
  const cron = new Cron(rule, { utcOffset: 0, mode: "5-part" });
  return (after) => cron.nextRun(new Date(after))?.getTime();
}

function problemWith(rule: string): string | undefined {
  if (rule.split(" ").length !== 5 || /[?:+]/.test(rule)) {
    return 'must have five fields (minute, hour, day, month, weekday), such as "0 3 * * 1"';
  }
  try {
    return localTimesOf(rule)(0) === undefined ? "names a day that never comes" : undefined;
  } catch (error) {
    return `is not a cron rule: ${messageOf(error).replace(/^CronPattern: /, "")}`;
  }
}

export function hasOffset(time: string): boolean {
  return /(Z|[+-]\d\d:\d\d)$/.test(time);
}

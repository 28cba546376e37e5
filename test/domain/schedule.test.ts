import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Config } from "../../src/domain/config.ts";
import { parseInput } from "../../src/domain/parse.ts";
import { parseYaml } from "../../src/domain/parse-yaml.ts";
import { previewOf } from "../../src/domain/rule-words.ts";
import { dueTimesOf, Schedule } from "../../src/domain/schedule.ts";
import { backlogOf } from "../../src/scheduler/due-firings.ts";
import { cronOf, watchClock } from "../support/clock-oracle.ts";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

function between(schedule, from, to) {
  const nextDue = dueTimesOf(Schedule.parse(schedule));
  const found = [];
  for (let due = nextDue(from); due <= to; due = nextDue(due)) found.push(due);
  return found;
}
const runs = (schedule, from, to) =>
  between(schedule, Date.parse(`${from}Z`), Date.parse(`${to}Z`)).map((due) =>
    new Date(due).toISOString().slice(5, 16),
  );

describe("due times", () => {
  const halfPastTwo = { cron: "30 2 * * *", timezone: "Europe/Berlin" };

  test("a weekday rule at UTC+8 runs on the local weekdays", () => {
    // 07:00 on Monday 4 January is still Sunday in UTC.
    expect(runs({ cron: "0 7 * * 1-5", timezone: "Asia/Shanghai" }, "2027-01-02T00:00", "2027-01-10T00:00")).toEqual(
      ["03", "04", "05", "06", "07"].map((day) => `01-${day}T23:00`),
    );
  });

  test("02:30 runs once on the night that skips it, as the clocks jump", () => {
    expect(runs(halfPastTwo, "2027-03-27T00:00", "2027-03-30T00:00")).toEqual([
      "03-27T01:30",
      "03-28T01:00",
      "03-29T00:30",
    ]);
  });

  test("02:30 runs once on the night that repeats it, wherever the search starts", () => {
    expect(runs(halfPastTwo, "2027-10-30T00:00", "2027-11-02T00:00")).toEqual([
      "10-30T00:30",
      "10-31T00:30",
      "11-01T01:30",
    ]);
    expect(runs(halfPastTwo, "2027-10-31T01:10", "2027-11-01T00:00")).toEqual([]);
  });

  test("an hourly rule keeps its pace through both changes", () => {
    for (const day of ["2027-03-28", "2027-10-31"]) {
      expect(runs({ cron: "30 * * * *", timezone: "Europe/Berlin" }, `${day}T00:00`, `${day}T03:00`)).toEqual(
        ["00", "01", "02"].map((hour) => `${day.slice(5)}T${hour}:30`),
      );
    }
  });

  test("a day of the month and a weekday each suffice, and a leap day waits for its year", () => {
    expect(runs({ cron: "0 0 1 * mon" }, "2027-03-25T00:00", "2027-04-06T00:00")).toEqual([
      "03-29T00:00",
      "04-01T00:00",
      "04-05T00:00",
    ]);
    expect(dueTimesOf({ cron: "0 * 29 2 *", timezone: "Asia/Tokyo" })(Date.UTC(2028, 2, 1))).toBe(
      Date.UTC(2032, 1, 28, 15),
    );
  });

  test("a one-time run has one due time, by its zone or by its offset", () => {
    const year = ["2027-01-01T00:00", "2028-01-01T00:00"];
    expect(runs({ at: "2027-07-01T09:00", timezone: "America/New_York" }, ...year)).toEqual(["07-01T13:00"]);
    expect(runs({ at: "2027-07-01T09:00:00+02:00" }, ...year)).toEqual(["07-01T07:00"]);
    expect(runs({ at: "2026-07-01T09:00" }, ...year)).toEqual([]);
  });
});

describe("properties", () => {
  // Changes of an hour, of half an hour, at midnight, of two hours and of a whole day, and a zone with none.
  const CHANGES = [
    ...[
      ["Europe/Berlin", "2027-03-28"],
      ["Europe/Berlin", "2027-10-31"],
      ["America/New_York", "2027-11-07"],
    ],
    ...[
      ["Australia/Lord_Howe", "2027-04-04"],
      ["Australia/Lord_Howe", "2027-10-03"],
      ["Pacific/Chatham", "2027-09-26"],
    ],
    ...[
      ["America/Santiago", "2025-04-06"],
      ["America/Santiago", "2025-09-07"],
      ["America/Havana", "2025-11-02"],
    ],
    ...[
      ["Antarctica/Troll", "2025-10-26"],
      ["Pacific/Apia", "2011-12-30"],
      ["Asia/Kathmandu", "2027-06-01"],
    ],
  ];
  const someOf = (values) => fc.subarray(values, { minLength: 1 });
  const rules = fc.record(
    {
      minutes: someOf([0, 15, 30, 45]),
      hours: someOf([0, 1, 2, 3, 4, 12, 23]),
      weekdays: someOf([0, 1, 2, 3, 4, 5, 6]),
    },
    { requiredKeys: ["minutes"] },
  );
  const scenes = fc.tuple(
    rules,
    fc.constantFrom(...CHANGES),
    fc.integer({ min: -30 * 60, max: 14 * 60 }),
    fc.constantFrom(0, 1, -1, 30_000),
  );
  const startOf = (day, minutes, ms) => Date.parse(day) + minutes * 60_000 + ms;

  test("cron agrees with watching the clock, around every kind of change", async () => {
    const property = fc.property(scenes, ([rule, [timezone, day], minutes, ms]) => {
      const from = startOf(day, minutes, ms);
      expect(between({ cron: cronOf(rule), timezone }, from, from + 2 * DAY)).toEqual(
        watchClock(rule, timezone, from, from + 2 * DAY),
      );
    });
    await fc.assert(property, { seed: 4, numRuns: 600 });
  });

  test("the next due time is the same from any instant before it", async () => {
    const property = fc.property(scenes, fc.nat(1000), ([rule, [timezone, day], minutes, ms], share) => {
      const nextDue = dueTimesOf({ cron: cronOf(rule), timezone });
      const from = startOf(day, minutes, ms);
      const due = nextDue(from);
      expect(nextDue(from + Math.floor(((due - 1 - from) * share) / 1000))).toBe(due);
    });
    await fc.assert(property, { seed: 5, numRuns: 500 });
  });

  test("a backlog holds each time that has passed once, and names the next", async () => {
    const property = fc.property(
      fc.integer({ min: 1, max: 90 }),
      fc.nat(DAY),
      fc.integer({ min: 1, max: 30 }),
      (minutes, outage, max) => {
        const schedule = { every: `${minutes}m` };
        const first = dueTimesOf(schedule)(Date.UTC(2027, 0, 1));
        const all = between(schedule, first - 1, first + outage);
        const { older, missed, latest, next } = backlogOf(dueTimesOf(schedule), first, first + outage, max);
        expect([...missed, latest]).toEqual(all.slice(-max - 1));
        expect(older).toEqual(
          all.length > max + 1 ? { first, last: all.at(-max - 2), count: all.length - max - 1 } : undefined,
        );
        expect(next - latest).toBe(minutes * 60_000);
      },
    );
    await fc.assert(property, { seed: 6, numRuns: 200 });
  });
});

test.each([
  [{ schedule: { cron: "0 3 * * 1", timezone: "Europe/Berlin" } }, "At 03:00, only on Monday (Europe/Berlin)"],
  [{ schedule: { cron: "30 2 * * *" } }, "At 02:30, every day (UTC)"],
  [{ schedule: { every: "1h" }, label: "fix" }, 'Every hour; when an issue is labelled "fix"'],
  [{ schedule: { every: "90m" } }, "Every 90 minutes"],
  [{ schedule: { at: "2027-07-01T09:00" } }, "Once, at 2027-07-01 09:00 (UTC)"],
  [undefined, "Only when asked"],
])("puts %j in words", (on, words) => {
  expect(previewOf(on, new Date(0)).rule).toBe(words);
});

test.each(["2027-07-01 09:00", "2027-07-01T09:00Z", "2027-07-01 11:00+02:00"])("takes the time %s", (at) => {
  expect(dueTimesOf(parseInput(Schedule, { at }))(0)).toBe(Date.UTC(2027, 6, 1, 9));
});

test.each([
  [{ cron: "* * *" }, "five fields"],
  [{ cron: "0 0 3 * * 1" }, "five fields"],
  [{ cron: "61 * * * *" }, "Invalid value for minute: 61"],
  [{ cron: "0 0 30 2 *" }, "never comes"],
  [{ cron: "0 3 * * 1", timezone: "Europe/Berln" }, 'did you mean "Europe/Berlin"'],
  [{ cron: "0 3 * * 1", timeZone: "UTC" }, 'did you mean "timezone"'],
  [{ every: 30 }, "such as 30m"],
  [{ every: "0m" }, "such as 30m"],
  [{ every: "1d", timezone: "Asia/Tokyo" }, "no bearing"],
  [{ at: "2027-02-30T09:00" }, "a date and a time"],
  [{ every: "1h", cron: "0 * * * *" }, "give one of"],
  [{}, "give one of"],
])("refuses %j", (schedule, message) => {
  expect(() => parseInput(Schedule, schedule)).toThrow(message);
});

test("refuses a misspelt budget key, with its line and the right spelling", () => {
  const yaml = "automations:\n  deps:\n    repos: [acme/api]\n    task: Update.\n    budget:\n      dailyUSD: 5\n";
  expect(() => parseYaml(Config, yaml, "config.yaml")).toThrow(
    'config.yaml:6: automations.deps.budget: unknown key "dailyUSD"; did you mean "dailyUsd"?',
  );
});

import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { clockIn, cronOf, watchClock } from "../support/clock-oracle.ts";
import { startScheduling } from "../support/scheduling.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const [START, END] = [Date.UTC(2027, 0, 1), Date.UTC(2028, 0, 1)];
const REPOS = ["acme/api", "acme/web"];
const RULES = {
  berlin: ["Europe/Berlin", { minutes: [30], hours: [2] }],
  "new-york": ["America/New_York", { minutes: [30], hours: [1, 2], weekdays: [0] }],
  shanghai: ["Asia/Shanghai", { minutes: [0], hours: [7], weekdays: [1, 2, 3, 4, 5] }],
  "lord-howe": ["Australia/Lord_Howe", { minutes: [15], weekdays: [0] }],
};

/** The database as a scheduler sees it whose connection is cut, now and then, before a statement or after a commit. */
function unreliable(db, isCut) {
  const cut = { count: 0 };
  const connect = async () => {
    const connection = await db.connect();
    const query = async (sql, values) => {
      if (sql === "ROLLBACK" || !isCut()) return connection.query(sql, values);
      if (sql === "COMMIT") await connection.query(sql);
      cut.count++;
      throw new Error("The connection was cut");
    };
    return { query, release: (destroy) => connection.release(destroy) };
  };
  return { db: { query: (sql, values) => db.query(sql, values), connect }, cut };
}

function ignoreCut(error) {
  expect(error.message).toBe("The connection was cut");
}

test("a year of three schedulers, with outages and four time zones, accounts for every due time once", async () => {
  const schedules = {
    ...Object.fromEntries(
      Object.entries(RULES).map(([name, [timezone, rule]]) => [name, { cron: cronOf(rule), timezone }]),
    ),
    interval: { every: "50h" },
    once: { at: "2027-06-15T12:00", timezone: "Asia/Shanghai" },
  };
  const automations = Object.fromEntries(
    Object.entries(schedules).map(([name, schedule]) => [name, { repos: REPOS, task: "Tidy up.", on: { schedule } }]),
  );
  const world = await startScheduling({ automations }, START);
  onTestFinished(() => world.db.end());

  const dice = await fc.sample(fc.noBias(fc.nat(999)), { seed: 2027, numRuns: 40_000 });
  const chance = (percent) => dice.pop() < percent * 10;
  // Dice of its own: how many statements it runs depends on races, and must not change the year.
  const cutDice = await fc.sample(fc.noBias(fc.nat(99)), { seed: 2028, numRuns: 40_000 });
  const flaky = unreliable(world.db, () => cutDice.pop() < 4);
  // Their clocks disagree, too.
  const schedulers = [
    [world.scheduler(), 0],
    [world.scheduler(), -40_000],
    [world.scheduler({ db: flaky.db }), 90_000],
  ];
  const ticks = [];
  for (let now = START; now < END - DAY; now += chance(3) ? (1 + (dice.pop() % 6)) * DAY : (dice.pop() + 30) * MINUTE) {
    const awake = schedulers.filter(() => chance(75));
    ticks.push(...awake.map(([, skew]) => now + skew));
    await Promise.all(awake.map(([scheduler, skew]) => scheduler.tick(new Date(now + skew)).catch(ignoreCut)));
    if (chance(85)) await world.endJobs();
    if (now > END - 8 * DAY) break;
  }
  await world.scheduler().tick(new Date(END));
  ticks.push(END);

  const intervals = [];
  for (let due = Math.ceil(START / (50 * HOUR)) * 50 * HOUR; due <= END; due += 50 * HOUR) intervals.push(due);
  const expected = {
    ...Object.fromEntries(
      Object.entries(RULES).map(([name, [zone, rule]]) => [name, watchClock(rule, zone, START, END)]),
    ),
    interval: intervals,
    once: [Date.UTC(2027, 5, 15, 4)],
  };
  const jobs = await world.jobs();
  for (const [name, dueTimes] of Object.entries(expected)) {
    for (const repo of REPOS) {
      const own = jobs.filter((job) => job.automation === name && job.repo === repo);
      expect(own.map(({ dueAt }) => Date.parse(dueAt))).toEqual(dueTimes);
      // A time is tried only if some scheduler woke before the next one came.
      const hadTick = (index) =>
        ticks.some((tick) => tick >= dueTimes[index] && tick < (dueTimes[index + 1] ?? END + 1));
      expect(own.filter(({ result }, index) => result !== "missed" && !hadTick(index))).toEqual([]);
      expect(own.at(-1).result).not.toBe("missed");
    }
  }
  expect(new Set(expected.berlin.map((due) => Math.floor(clockIn("Europe/Berlin", due) / DAY))).size).toBe(365);
  expect(expected.berlin).toHaveLength(365);
  for (const result of ["no_changes", "missed", "overlap"])
    expect(jobs.filter((job) => job.result === result).length).toBeGreaterThan(20);
  expect(flaky.cut.count).toBeGreaterThan(20);
}, 120_000);

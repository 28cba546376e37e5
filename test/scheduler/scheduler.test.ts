import { expect, onTestFinished, test } from "vitest";
import { Automation } from "../../src/domain/automation.ts";
import { InputError } from "../../src/domain/errors.ts";
import { automationsFor, syncAutomations } from "../../src/queue/automations.ts";
import { getAutomation, listAutomations, setPausedBy } from "../../src/store/automations.ts";
import { settle } from "../../src/store/spending.ts";
import { startScheduling } from "../support/scheduling.ts";

const at = (hours) => new Date(Date.UTC(2027, 0, 1) + hours * 3_600_000);
const HOURLY = { repos: ["acme/api"], task: "Tidy up.", on: { schedule: { cron: "0 * * * *" } } };

async function start(automations, listRepositories, config) {
  const world = await startScheduling({ automations, ...config }, at(0), listRepositories);
  onTestFinished(() => world.db.end());
  const scheduler = world.scheduler();
  const results = async () => (await world.jobs()).map(({ result }) => result);
  return { ...world, results, tick: (hours) => scheduler.tick(at(hours)) };
}

test("down across two due times: the later runs, and the earlier is on record as missed", async () => {
  const world = await start({ tidy: HOURLY });
  await world.tick(2.5);
  expect(await world.jobs()).toMatchObject([
    { result: "missed", status: "skipped", dueAt: at(1).toISOString(), reason: expect.stringContaining("02:00") },
    { result: "queued", dueAt: at(2).toISOString(), request: { branch: "pullwright/tidy", task: "Tidy up." } },
  ]);
});

test("a due time overlaps a run that is queued or waits for approval", async () => {
  const world = await start({ tidy: HOURLY });
  await world.tick(1);
  await world.tick(2);
  await world.endJobs("awaiting_approval", null);
  await world.tick(3);
  const [first, ...rest] = await world.jobs();
  expect(rest).toMatchObject([
    { result: "overlap", reason: expect.stringContaining(`${first.id}, is still queued`) },
    { result: "overlap", reason: expect.stringContaining("waits for approval") },
  ]);
});

test("after a year's outage, the oldest times share a record and none is lost", async () => {
  const world = await start({ tidy: HOURLY });
  await world.tick(8760);
  const jobs = await world.jobs();
  expect(jobs).toHaveLength(202);
  expect(jobs[0]).toMatchObject({
    dueAt: at(1).toISOString(),
    span: { count: 8559, lastDueAt: at(8559).toISOString() },
  });
  expect(jobs[1].dueAt).toBe(at(8560).toISOString());
});

test("fans out to 500 repositories, each once, and asks the forge once for all automations", async () => {
  const names = Array.from({ length: 500 }, (_, index) => `acme/service-${index}`);
  let calls = 0;
  const listing = async () => ++calls && [...names, "acme/legacy", "acme/web-old", "acme-labs/toy", "other/api"];
  const all = { ...HOURLY, repos: ["ACME/Service-7", "acme/*", "!acme/legacy", "!acme/*-old"] };
  const world = await start({ all, few: { ...HOURLY, repos: ["acme/service-{1,2}"] } }, listing);
  await world.tick(1);
  const jobs = await world.jobs();
  const reposOf = (name) => jobs.filter(({ automation }) => automation === name).map(({ repo }) => repo.toLowerCase());
  expect(reposOf("all").sort()).toEqual(names.sort());
  expect(reposOf("few")).toEqual(["acme/service-1", "acme/service-2"]);
  expect(calls).toBe(1);
});

test("a forge that is down holds up only its globs, whose due times stay owed", async () => {
  let isDown = true;
  const listing = async () => (isDown ? Promise.reject(new Error("GitHub answered 503")) : ["acme/api"]);
  const world = await start({ glob: { ...HOURLY, repos: ["acme/*"] }, named: HOURLY }, listing);
  await world.tick(1);
  expect(await world.jobs()).toMatchObject([{ automation: "named" }]);
  expect((await getAutomation(world.db, "glob")).problem).toContain("GitHub answered 503");
  isDown = false;
  await world.scheduler().tick(at(2));
  expect((await world.jobs()).filter(({ automation }) => automation === "glob")).toMatchObject([
    { result: "missed" },
    { result: "queued" },
  ]);
  expect((await getAutomation(world.db, "glob")).problem).toBeNull();
});

test("a due time that cannot run is on record with the cause", async () => {
  const world = await start({ tidy: HOURLY });
  const admit = () => {
    throw new InputError("It needs an API key.");
  };
  await world.scheduler({ admit }).tick(at(1));
  expect(await world.jobs()).toMatchObject([{ result: "setup_failed", reason: "It needs an API key." }]);
});

test("one that the database refuses holds up none that are due with it", async () => {
  const world = await start({ before: HOURLY, broken: HOURLY, later: HOURLY });
  await world.db.query("ALTER TABLE pullwright.jobs ADD CONSTRAINT refused CHECK (automation <> 'broken')");
  await world.tick(1);
  expect(await world.jobs()).toMatchObject([{ automation: "before" }, { automation: "later" }]);
  expect((await getAutomation(world.db, "broken")).problem).toContain("refused");
});

test("only failures in a row pause it: a success clears them, and a skip does not", async () => {
  const world = await start({ tidy: HOURLY });
  const [failed, passed, skipped] = [
    ["failed", "gate_failed"],
    ["succeeded", "pr_opened"],
    ["skipped", "pr_limit"],
  ];
  for (const [index, ending] of [failed, failed, passed, failed, failed, skipped, failed, passed].entries()) {
    await world.tick(index + 1);
    await world.endJobs(...ending);
  }
  expect((await world.results()).slice(-3)).toEqual(["pr_limit", "gate_failed", "paused"]);
});

test("a daily budget renews at midnight, and a monthly one on the first", async () => {
  const world = await start({ tidy: { ...HOURLY, budget: { dailyUsd: 1 } } }, undefined, { budget: { monthlyUsd: 5 } });
  const lastAt = async (hours) => {
    await world.tick(hours);
    await world.endJobs();
    return (await world.jobs()).at(-1);
  };
  await settle(world.db, "", "tidy", 1, at(0));
  expect(await lastAt(23)).toMatchObject({
    result: "budget_spent",
    reason: expect.stringContaining("daily budget of tidy ($1.00)"),
  });
  expect((await lastAt(24)).result).toBe("no_changes");
  await settle(world.db, "", undefined, 4, at(24));
  expect((await lastAt(31 * 24 - 1)).reason).toContain("overall monthly budget ($5.00)");
  expect((await lastAt(31 * 24)).result).toBe("no_changes");
});

test("an edit keeps the schedule's place and its pause, and a new schedule owes nothing for the past", async () => {
  const world = await start({ tidy: HOURLY });
  const edit = (changes, hours) =>
    syncAutomations(world.db, { tidy: Automation.parse({ ...HOURLY, ...changes }) }, at(hours));
  await edit({ task: "Tidy more." }, 1.5);
  await world.tick(1.5);
  await edit({ on: { schedule: { every: "30m" } } }, 5.2);
  await world.tick(5.4);
  expect(await world.jobs()).toMatchObject([{ dueAt: at(1).toISOString(), request: { task: "Tidy more." } }]);

  await setPausedBy(world.db, "tidy", "admin");
  await syncAutomations(world.db, {}, at(6));
  await world.tick(7);
  await edit({}, 8.5);
  await world.tick(9);
  expect(await world.results()).toEqual(["queued", "paused"]);
});

test("a pattern covers every spelling of a repository, and only its own forge", async () => {
  const forges = { github: {}, work: { url: "https://git.example" } };
  const covering = (...repos) => ({ repos, task: "Tidy up.", on: { label: "Tidy" } });
  const automations = {
    glob: covering("acme/*", "!acme/legacy"),
    named: covering("https://github.com/Acme/API.git", "/srv/git/tool/.git"),
    other: { ...covering("acme/*"), on: { command: "/tidy" } },
    work: covering("https://git.example/acme/*"),
  };
  const { queue } = await start(automations, undefined, { forges });
  const namesFor = async (repo) => (await automationsFor(queue, repo, ["label:tidy"])).map(({ name }) => name);
  expect(await namesFor("git@github.com:acme/api.git")).toEqual(["glob", "named"]);
  expect(await namesFor("acme/legacy")).toEqual([]);
  expect(await namesFor("https://git.example/acme/api")).toEqual(["work"]);
  expect(await namesFor("/srv/git/tool")).toEqual(["named"]);
});

test("a list has full pages, however few of the automations its reader may see", async () => {
  const { db } = await start(Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`a${1000 + n}`, HOURLY])));
  const pageAfter = (cursor) => listAutomations(db, { limit: 2, cursor }, ({ name }) => /^a1[035]55$/.test(name));
  expect(await pageAfter()).toMatchObject({ items: [{ name: "a1055" }, { name: "a1355" }], nextCursor: "a1355" });
  expect(await pageAfter("a1355")).toMatchObject({ items: [{ name: "a1555" }], nextCursor: null });
});

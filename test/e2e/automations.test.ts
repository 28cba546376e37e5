import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { AutomationsClient } from "../../src/client/automations.ts";
import { makeRepo, startApp } from "../support/app.ts";
import { cli } from "../support/cli.ts";
import { BUGGY, branchesOf, commit, FIX } from "../support/repos.ts";
import { bash, say } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";

const FIXING = { task: "Fix the sum.", steps: [{ run: FIX }] };

const notices = [];
const receiver = createServer(async (request, response) => response.end(String(notices.push(await json(request)))));

let app;
let automations;
beforeAll(async () => {
  const notify = { hook: { url: await listen(receiver), secretEnv: "HOOK_SECRET", events: ["paused"] } };
  app = await startApp({ config: { notify }, env: { PULLWRIGHT_LOG: "silent", HOOK_SECRET: "a secret for the hook" } });
  automations = new AutomationsClient(app.client);
});
afterAll(() => Promise.all([app.stop(), close(receiver)]));

const pullwright = (...args) => cli({ ...app.env, PULLWRIGHT_URL: app.url }, "automations", ...args);
const eventually = (read) => expect.poll(read, { timeout: 30_000, interval: 100 });
const ended = async (starting) => Promise.all((await starting).items.map(({ id }) => app.settled(id)));

test("the config is reloaded live, and a bad edit is refused with its line", async () => {
  const file = join(app.home, "config.yaml");
  const original = readFileSync(file, "utf8");
  const ceilings = { limits: { costUsd: 10 } };
  const tidy = { repos: [makeRepo()], ...FIXING, on: { schedule: { cron: "0 3 * * 1", timezone: "Europe/Berlin" } } };
  const problem = () => eventually(async () => (await automations.list()).configProblem);
  const lineOf = (text) =>
    readFileSync(file, "utf8")
      .split("\n")
      .findIndex((line) => line.includes(text)) + 1;

  app.writeConfig({ ceilings, automations: { tidy } });
  await eventually(async () => (await automations.list()).items).toMatchObject([{ name: "tidy", source: "config" }]);
  expect([(await automations.list({ q: "ID" })).items.length, (await automations.list({ q: "%" })).items]).toEqual([
    1,
    [],
  ]);
  await expect(automations.put("tidy", tidy)).rejects.toMatchObject({ status: 409 });
  await expect(automations.delete("tidy")).rejects.toMatchObject({ status: 409 });

  app.writeConfig({ ceilings, automations: { tidy: { ...tidy, task: "Other.", budget: { dayliUsd: 1 } } } });
  await problem().toContain(
    `config.yaml:${lineOf("dayliUsd")}: automations.tidy.budget: unknown key "dayliUsd"; did you mean "dailyUsd"?`,
  );
  const listed = await pullwright("list");
  expect(listed.stderr).toContain("dayliUsd");
  expect(listed.stdout).toMatch(/tidy .* active .*At 03:00, only on Monday \(Europe\/Berlin\)/);

  app.writeConfig({ ceilings, automations: { tidy: { ...tidy, limits: { costUsd: 11 } } } });
  await problem().toContain(`config.yaml:${lineOf('"tidy"')}: automations.tidy: limits.costUsd: 11 is above`);
  rmSync(file);
  await problem().toContain("Could not read");
  expect((await automations.get("tidy")).definition).toEqual(tidy);

  app.writeConfig({ ceilings, budget: { monthlyUsd: 900 }, worker: { leaseSeconds: 30 } });
  await problem().toBe("The edit to worker takes effect after a restart.");
  expect([(await automations.list()).items, (await automations.budget()).budget]).toEqual([[], { monthlyUsd: 900 }]);
  writeFileSync(file, original);
  await problem().toBeNull();
});

test("a schedule runs by itself, and calls no model while its branch is up to date", async () => {
  const repo = makeRepo();
  const script = app.model.script([bash(FIX), say("Fixed"), bash(FIX), say("Fixed")]);
  await automations.put("nightly", {
    repos: [repo],
    task: "Fix the sum.",
    model: script.model,
    on: { schedule: { every: "1s" } },
  });
  const outcomes = () =>
    eventually(async () => (await automations.history("nightly", { limit: 500 })).items.map(({ outcome }) => outcome));
  await outcomes().toEqual(expect.arrayContaining(["branch_pushed", "nothing_to_do"]));
  expect(script.requests).toHaveLength(2);
  expect(branchesOf(repo)).toEqual(["main", "pullwright/nightly"]);

  commit(repo, { "news.md": "The base moves.\n" });
  await vi.waitUntil(() => script.requests.length === 4, { timeout: 30_000 });
  await automations.delete("nightly");
  await expect(automations.get("nightly")).rejects.toMatchObject({ status: 404 });
});

test("from the command line: a trial, a dry run, the table, and retry and approval in bulk", async () => {
  const repos = [makeRepo(), makeRepo(), makeRepo({ ...BUGGY, "check.sh": '[ "$READY" ]\n' })];
  await automations.put("rollout", { repos, ...FIXING, approval: "always" });

  const trial = await pullwright("run", "rollout", "--first", "1", "--dry-run", "--json");
  expect([trial.code, JSON.parse(trial.stdout).items]).toMatchObject([0, [{ repo: repos[0], outcome: "patch_ready" }]]);
  const all = await pullwright("run", "rollout");
  expect([all.code, all.stdout]).toEqual([1, expect.stringContaining("2 awaiting_approval, 1 gate_failed")]);
  const table = (await pullwright("status", "rollout")).stdout;
  expect(table).toMatch(new RegExp(`${repos[1]} +awaiting_approval .*\n${repos[2]} +gate_failed`));

  const changes = join(app.home, "changes.yaml");
  writeFileSync(changes, "env: { READY: yes }\n");
  const retried = await pullwright("retry", "rollout", "--file", changes, "--json");
  expect([retried.code, JSON.parse(retried.stdout).items]).toMatchObject([3, [{ repo: repos[2] }]]);
  expect(await pullwright("approve", "rollout")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("3 branch_pushed"),
  });
  for (const repo of repos) expect(branchesOf(repo)).toContain("pullwright/rollout");
  expect(await pullwright("status", "rolout")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean "rollout"?'),
  });
}, 180_000);

test("three failures pause one repository, until it is resumed", async () => {
  const [broken, sound] = [join(app.home, "no-such-repo"), makeRepo()];
  const definition = { repos: [broken, sound], ...FIXING };
  await automations.put("flaky", definition);
  for (let count = 0; count < 3; count++) await ended(automations.run("flaky", { repo: broken }));
  const status = await automations.status("flaky");
  expect(status.automation.pausedRepos).toBe(1);
  expect(status.repos).toMatchObject([
    { failures: 3, paused: expect.stringContaining("after 3 failures in a row") },
    { paused: null },
  ]);

  await eventually(() => notices).toMatchObject([{ type: "paused", repo: broken, job: { outcome: "repo_error" } }]);

  await automations.pause("flaky");
  await eventually(() => notices[1]).toMatchObject({
    repo: null,
    reason: expect.stringContaining("admin paused flaky"),
  });
  await expect(automations.resume("flaky", { repo: broken })).rejects.toMatchObject({ status: 409 });
  expect(await automations.resume("flaky")).toMatchObject({ pausedBy: null, pausedRepos: 1 });
  expect(await automations.pause("flaky", { repo: sound })).toMatchObject({ pausedRepos: 2 });
  expect(await automations.resume("flaky", { repo: broken })).toMatchObject({ pausedRepos: 1 });
  expect(await automations.resume("flaky")).toMatchObject({ pausedRepos: 0 });
});

test("a repeated key starts nothing more, and bulk actions keep to their own automation", async () => {
  await automations.put("keyed", { repos: [makeRepo()], ...FIXING, approval: "always" });
  await automations.put("other", { repos: [makeRepo()], ...FIXING });
  const [first, second] = await Promise.all([automations.run("keyed", {}, "k"), automations.run("keyed", {}, "k")]);
  const [{ id }] = await ended(first);
  expect([second.items, (await automations.history("keyed")).items]).toMatchObject([[{ id }], [{ id }]]);
  expect(await automations.approve("other", { ids: [id] })).toMatchObject({ items: [], refused: [{ id }] });
});

test("a run cannot undo its automation's dry run", async () => {
  await automations.put("cautious", { repos: [makeRepo()], ...FIXING, dryRun: true });
  expect(await ended(automations.run("cautious", { dryRun: false }))).toMatchObject([{ outcome: "patch_ready" }]);
});

test("refuses what cannot run, and says why", async () => {
  const good = { repos: ["/srv/git/api", "/srv/git/web"], ...FIXING };
  const refusals = [
    ["a..b", good, "part of a branch name"],
    ["bad", { ...good, repos: "acme/api" }, "must be a list"],
    ["bad", { ...good, repos: ["!acme/api"] }, "at least one"],
    ["bad", { ...good, repos: ["*/api"] }, "must name an owner"],
    ["bad", { ...good, repos: ["/srv/git/api", "acme/*"] }, 'No forge is set up for "acme/*"'],
    ["bad", { ...good, on: { hook: "erors" } }, 'no hook "erors"'],
    ["bad", { ...good, on: { shedule: {} } }, 'did you mean "schedule"'],
    ["bad", { ...good, on: { schedule: { at: "2020-01-01T00:00" } } }, "has passed"],
    ["bad", { ...good, steps: undefined, model: ["completions/a", "complitions/b"] }, 'did you mean "completions"'],
  ];
  for (const [name, definition, message] of refusals)
    await expect(automations.put(name, definition)).rejects.toThrow(message);
  await automations.put("good", good);
  await expect(automations.run("good", { repo: "/srv/git/secrets" })).rejects.toThrow("is not among");
  await expect(automations.run("good", { issue: 7 })).rejects.toThrow("Say which holds issue 7");
  expect(await automations.preview({ cron: "0 0 29 2 *" })).toMatchObject({
    nextRuns: expect.objectContaining({ length: 5 }),
  });
});

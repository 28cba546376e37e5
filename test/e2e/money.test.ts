import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { AutomationsClient } from "../../src/client/automations.ts";
import { makeRepo, startApp } from "../support/app.ts";
import { changedFiles, FIX } from "../support/repos.ts";
import { bash, refuse, say } from "../support/scripted-model.ts";

// A full reply costs ten cents, and the input nothing.
const PRICED = { maxOutputTokens: 1000, price: { input: 0, output: 100 } };
const FULL = { usage: { output: 1000 } };
const DOWN = refuse(503, { message: "overloaded" }, { "retry-after-ms": "1" });

let app;
let automations;
beforeAll(async () => {
  app = await startApp({ config: { providers: { completions: { models: { priced: PRICED } } } } });
  automations = new AutomationsClient(app.client);
});
afterAll(() => app.stop());

const runAll = async (name) => Promise.all((await automations.run(name)).items.map(({ id }) => app.settled(id)));

describe("if", () => {
  test("calls no model when it finds no work", async () => {
    const job = await app.run([say("Done")], { if: "echo All is current; exit 1" });
    expect(job).toMatchObject({ status: "skipped", outcome: "nothing_to_do", requests: [] });
    expect(job.reason).toContain("All is current");
  });

  test("gives its output to the agent, and its writes to nobody", async () => {
    const repo = makeRepo();
    const job = await app.run([bash(FIX), say("Done")], { repo, if: "touch scratch; grep -n -e ' - ' sum.sh" });
    expect(job.requests[0].lastText).toMatch(/^Fix the sum\.[\s\S]*\n1:echo \$\(\(\$1 - \$2\)\)/);
    expect(changedFiles(repo, job.change.commit)).toEqual(["sum.sh"]);
  });

  test("fails if it cannot run, instead of passing for no work", async () => {
    const job = await app.run([say("Done")], { if: "gerp TODO sum.sh" });
    expect(job).toMatchObject({
      outcome: "setup_failed",
      reason: expect.stringContaining("gerp: command not found"),
      requests: [],
    });
  });
});

describe("budgets", () => {
  test("hold while many jobs spend at once, also for a fork, and a raised one lets them go on", async () => {
    let [turn, isEndless] = [0, true];
    const next = () => (isEndless ? bash(`${FIX}; echo ${++turn}`, FULL) : say("Done", FULL));
    const script = app.model.script([next], { id: "priced" });
    const definition = {
      repos: Array.from({ length: 5 }, () => makeRepo()),
      task: "Fix the sum.",
      model: script.model,
    };
    await automations.put("thrifty", { ...definition, budget: { dailyUsd: 1.2 } });
    const jobs = await runAll("thrifty");
    expect(jobs.map(({ outcome }) => outcome)).toEqual(Array(5).fill("budget_spent"));
    expect(script.requests).toHaveLength(12);
    expect((await automations.get("thrifty")).spent).toEqual({ dailyUsd: 1.2, monthlyUsd: 1.2 });

    const worked = jobs.find(({ change }) => change);
    isEndless = false;
    await automations.delete("thrifty");
    const instruction = "Go on.";
    const forked = await app.client.json("POST", `/v1/jobs/${worked.id}/fork`, { body: { instruction } });
    expect(await app.settled(forked.id)).toMatchObject({ outcome: "budget_spent", trigger: { automation: "thrifty" } });

    await automations.put("thrifty", { ...definition, budget: { dailyUsd: 2 } });
    await automations.retry("thrifty", { repo: worked.repo });
    expect(await app.settled(forked.id)).toMatchObject({ outcome: "branch_pushed" });
    expect(script.requests).toHaveLength(13);
  });

  test("never take a model of unknown price for free", async () => {
    const script = app.model.script([say("Done")]);
    await automations.put("unpriced", {
      repos: [makeRepo()],
      task: "Fix the sum.",
      model: script.model,
      budget: { monthlyUsd: 9 },
    });
    expect(await runAll("unpriced")).toMatchObject([
      { outcome: "setup_failed", reason: expect.stringContaining("no known price") },
    ]);
    expect(script.requests).toEqual([]);
  });
});

describe("a list of models", () => {
  async function runWith(...lists) {
    const scripts = lists.map((steps, index) =>
      app.model.script(steps, { provider: index ? "messages" : "completions" }),
    );
    const job = await app.run([], { model: scripts.map(({ model }) => model) });
    return { ...job, counts: scripts.map(({ requests }) => requests.length), scripts };
  }

  test("stays with the first through a blip, when its work passes", async () => {
    expect(await runWith([DOWN, bash(FIX), DOWN, say("Done")], [say("Unused")])).toMatchObject({
      outcome: "branch_pushed",
      counts: [4, 0],
    });
  });

  test("calls the strong one only after the gate fails, with the work so far", async () => {
    const job = await runWith([bash("echo tried > notes"), say("Done")], [bash(FIX), say("Fixed")]);
    expect(job).toMatchObject({ outcome: "branch_pushed", counts: [2, 2], agent: { model: job.scripts[1].model } });
    expect(JSON.stringify(job.scripts[1].requests[0].body)).toMatch(/echo tried.*2 \+ 3 is not 5/);
  });

  test("holds the priced one to the limit on money, though the first has no price", async () => {
    const scripts = [app.model.script([say("Done")]), app.model.script([bash("date +%N", FULL)], { id: "priced" })];
    const job = await app.run([], { model: scripts.map(({ model }) => model), limits: { costUsd: 0.2, steps: 6 } });
    expect(job).toMatchObject({
      reason: expect.stringContaining("limits.costUsd"),
      usage: { steps: 3, costUsd: null, knownCostUsd: 0.2 },
    });
  });

  test("goes on with the next that answers when a provider is down", async () => {
    const job = await runWith([bash(FIX), DOWN], [refuse(401, { message: "bad key" })], [bash("true"), say("Done")]);
    expect(job).toMatchObject({ outcome: "branch_pushed", counts: [3, 1, 2], agent: { model: job.scripts[2].model } });
  });

  test("does not hide a wrong key behind a dearer model", async () => {
    expect(await runWith([refuse(401, { message: "bad key" })], [say("Unused")])).toMatchObject({
      outcome: "model_error",
      counts: [1, 0],
    });
  });
});

import { expect, onTestFinished, test } from "vitest";
import { AutomationsClient } from "../../src/client/automations.ts";
import { makeRepo } from "../support/app.ts";
import { prepareFleet } from "../support/fleet.ts";
import { bash } from "../support/scripted-model.ts";

test("a budget holds while workers in separate processes spend at once", async () => {
  // A reply costs ten cents.
  const priced = { maxOutputTokens: 1000, price: { input: 0, output: 100 } };
  const config = { providers: { completions: { models: { priced } } }, worker: { concurrency: 2 } };
  const fleet = await prepareFleet({ config });
  onTestFinished(() => fleet.stop());
  const [api] = await Promise.all([fleet.startApi(), fleet.start("worker"), fleet.start("worker")]);
  const automations = new AutomationsClient(api.client);

  let answer;
  const allHaveAsked = new Promise((resolve) => {
    answer = () => resolve(bash("true", { usage: { output: 1000 } }));
  });
  const { model, requests } = fleet.model.script([allHaveAsked], { id: "priced" });
  const repos = Array.from({ length: 4 }, () => makeRepo());
  await automations.put("shared", { repos, task: "Fix the sum.", model, budget: { dailyUsd: 0.25 } });
  const { items } = await automations.run("shared");
  // A job asks the model while its sandbox starts.
  await Promise.all(items.map(({ id }) => api.reached(id, "sandbox.started")));
  await expect.poll(() => requests.length).toBeGreaterThanOrEqual(3);
  answer();

  const jobs = await Promise.all(items.map(({ id }) => api.settled(id)));
  expect(jobs.map(({ outcome }) => outcome)).toEqual(Array(4).fill("budget_spent"));
  const workers = jobs.map(({ events }) => events.find(({ type }) => type === "job.started").data.worker);
  expect(new Set(workers).size).toBe(2);
  expect([requests.length, (await automations.get("shared")).spent.dailyUsd]).toEqual([3, 0.3]);
});

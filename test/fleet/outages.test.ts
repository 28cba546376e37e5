import { afterAll, beforeAll, expect, test } from "vitest";
import { ForgeError } from "../../src/forge/forge.ts";
import { postponementFor } from "../../src/worker/postponement.ts";
import { GitError } from "../../src/workspace/git.ts";
import { startApp } from "../support/app.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { BUGGY, FIX } from "../support/repos.ts";
import { scratchFolder, sql } from "../support/scratch.ts";
import { bash, refuse, say } from "../support/scripted-model.ts";
import { startFaultyProxy } from "./faults.ts";

let app;
let github;
let proxy;
const forgeFaults = [];
beforeAll(async () => {
  github = await startGitHub(scratchFolder());
  proxy = await startFaultyProxy(github.url, () => forgeFaults.shift());
  const config = {
    forges: { github: { url: proxy.url, tokenEnv: "FORGE_TOKEN" } },
    providers: { messages: { maxConcurrentCalls: 1 } },
    worker: { outageMinutes: 120 },
    api: { requestsPerMinute: 300 },
  };
  app = await startApp({ config, env: { FORGE_TOKEN: GITHUB_TOKEN } });
});
afterAll(() => Promise.all([app.stop(), github.stop(), proxy.stop()]));

const query = (...statement) => sql(app.env.DATABASE_URL, ...statement);

test("outages at the forge and at the provider put a job back, and use no attempt", async () => {
  github.addRepo("acme/api", BUGGY);
  forgeFaults.push("forge fails");
  const down = Array(6).fill(refuse(503, { message: "overloaded" }, { "retry-after-ms": "1" }));
  const job = await app.run([bash(FIX), ...down, say("Done")], { repo: "acme/api" });
  expect(job).toMatchObject({ outcome: "pr_opened", attempts: 1, usage: { steps: 2 } });
  const reasons = job.events.filter(({ type }) => type === "job.postponed").map(({ data }) => data.reason);
  expect(reasons).toEqual([expect.stringMatching(/503.*goes on by itself/), expect.stringContaining("overloaded")]);
});

test("a long rate limit is waited out in the queue, where the job says why and can be cancelled", async () => {
  const { id, requests } = await app.submit([refuse(429, { message: "slow down" }, { "retry-after": "3600" })]);
  expect((await app.reached(id, "job.postponed")).data.waitMs).toBe(3600_000);
  await expect
    .poll(() => app.client.job(id))
    .toMatchObject({ status: "queued", reason: expect.stringContaining("slow down") });
  expect([(await app.client.decide(id, "cancel")).outcome, requests.length]).toEqual(["cancelled", 1]);
});

test("waits grow, and end with the operator's patience", () => {
  const after = (count, minutesAgo, error = new ForgeError("Down", true), isRemoteKnown = true) => {
    const events = Array(count).fill({
      type: "job.postponed",
      time: new Date(Date.now() - minutesAgo * 60_000).toISOString(),
    });
    return postponementFor(new Error("Wrapped", { cause: error }), { events, outageMinutes: 60, isRemoteKnown })
      ?.waitMs;
  };
  expect(after(0, 0)).toBeLessThanOrEqual(2500);
  expect(after(5, 1)).toBeGreaterThanOrEqual(48_000);
  expect(after(40, 30)).toBeLessThanOrEqual(375_000);
  expect(after(40, 60)).toBeUndefined();
  expect(after(0, 0, new ForgeError("Bad credentials", false))).toBeUndefined();
  expect(after(0, 0, new GitError("Could not resolve host: gihtub.example"), false)).toBeUndefined();
});

test("a provider gets no more calls at once than its cap", async () => {
  const answers = [];
  const start = () =>
    app.submit([() => new Promise((answer) => answers.push(answer))], { test: "true" }, { provider: "messages" });
  const jobs = [await start(), await start()];
  await expect
    .poll(async () => [(await query("SELECT FROM pullwright.provider_calls")).length, answers.length])
    .toEqual([2, 1]);
  answers[0](say("Done"));
  await expect.poll(() => answers.length).toBe(2);
  answers[1](say("Done"));
  for (const { id } of jobs) expect((await app.settled(id)).outcome).toBe("no_changes");
});

test("a job that never finishes gets no new budget from a retry, and one that keeps killing its worker ends", async () => {
  let step = 0;
  const { id, requests } = await app.run([() => bash(`echo ${step++}`)], { limits: { steps: 2 } });
  await app.client.retry(id);
  expect(await app.settled(id)).toMatchObject({ outcome: "limit_reached", attempts: 2, usage: { steps: 2 } });

  // As the third worker to die leaves it.
  await query(
    "UPDATE pullwright.jobs SET status = 'running', outcome = NULL, crashes = 2, lease_expires_at = now() WHERE id = $1",
    [id],
  );
  expect(await app.settled(id)).toMatchObject({
    outcome: "infra_error",
    reason: expect.stringContaining("died 3 times"),
  });
  expect(requests).toHaveLength(2);
});

test("a caller past the rate limit is told so, and probes still answer", async () => {
  const answers = await Promise.allSettled(Array.from({ length: 301 }, () => app.client.jobs({ status: "running" })));
  expect(answers.find(({ reason }) => reason)?.reason).toMatchObject({
    status: 429,
    message: expect.stringMatching(/more than 300 requests a minute.*api\.requestsPerMinute/),
  });
  expect((await fetch(`${app.url}/readyz`)).status).toBe(200);
});

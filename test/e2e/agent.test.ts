import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Config } from "../../src/domain/config.ts";
import { JobEvent } from "../../src/domain/events.ts";
import { progressOf } from "../../src/domain/progress.ts";
import { conversationOf } from "../../src/runtime/conversation.ts";
import { connectModel } from "../../src/runtime/providers/connect.ts";
import { resolveEndpoint } from "../../src/runtime/providers/endpoint.ts";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { BUGGY, FIX, git, SOUND } from "../support/repos.ts";
import { sql } from "../support/scratch.ts";
import { bash, call, MODEL_KEY, refuse, say, stall } from "../support/scripted-model.ts";

let app;
const repo = makeRepo();
beforeAll(async () => {
  const small = { contextWindow: 4000 };
  const models = { priced: { price: { input: 0, output: 50_000 } }, small, cramped: small };
  app = await startApp({ config: { providers: { completions: { models } }, worker: { writersPerRepo: 8 } } });
});
afterAll(() => app.stop());

const run = (steps, job, options) => app.run(steps, { repo, ...job }, options);
const counting = (rest) => (request) => bash(`echo ${request.messages.length}`, rest);

describe.concurrent("the trajectory", () => {
  test.each(["completions", "responses", "messages"])(
    "on %s rebuilds each request as the model received it",
    async (provider) => {
      const steps = [
        {
          reasoning: "Two at once.",
          calls: [
            { name: "bash", input: { command: "printf 'a\\0\\377'" } },
            { name: "read", input: "{broken" },
          ],
        },
        bash("rm sum.s", { stop: "length" }),
        say(""),
        bash(FIX, { text: "Lone \ud83d and \0 NUL" }),
        say("Done"),
      ];
      const job = await run(steps, {}, { provider });
      expect(job.outcome).toBe("branch_pushed");

      const config = Config.parse({ providers: app.model.providers });
      const model = await connectModel(resolveEndpoint(job.agent.model, config, app.env), job.id);
      const replies = job.events.filter(({ type }) => type === "model.reply");
      const rebuilt = replies.map(({ seq }) => model.request(conversationOf(job.events.slice(0, seq - 1))));
      expect(rebuilt.map((body) => JSON.stringify(body))).toEqual(job.requests.map(({ body }) => JSON.stringify(body)));
      expect(job.requests[0].body).toMatchObject(
        job.events.find(({ type }) => type === "model.settings").data.settings,
      );
      for (const [index, { messages }] of job.requests.slice(1).entries()) {
        expect(messages.slice(0, job.requests[index].messages.length)).toEqual(job.requests[index].messages);
      }
      expect(job.events.map((event) => JobEvent.parse(event).seq)).toEqual(
        job.events.map((_event, index) => index + 1),
      );
      expect(job).toMatchObject(progressOf(job.events));
    },
  );

  test("holds no secret, shows the model none, and cannot be rewritten", async () => {
    const leaky = makeRepo({ ...SOUND, ".env": `KEY=${MODEL_KEY}` });
    const job = await run([bash("cat .env; base64 .env"), say("Done")], { repo: leaky, task: `Use ${MODEL_KEY}.` });
    expect(resultsOf(job)[0]).toMatch(/^KEY=\[redacted\]\w+\[redacted\]/);
    expect(JSON.stringify([job.events, job.task, job.requests.map(({ body }) => body)])).not.toContain(MODEL_KEY);
    await expect(sql(app.env.DATABASE_URL, "UPDATE pullwright.events SET data = '{}'")).rejects.toThrow("append-only");
  });
});

describe.concurrent("the loop", () => {
  test("opens with at most 575 tokens, which name the check and the way out", async () => {
    const { requests } = await run([say("Done")], {
      gate: { repairRounds: 0 },
      task: "Fix the off-by-one in pagination.",
    });
    const { messages, tools } = requests[0].body;
    expect(encode(JSON.stringify({ messages, tools })).length).toBeLessThanOrEqual(575);
    expect(messages[0].content).toMatch(/checked independently.*`sh check\.sh`.*give_up: that beats faking/s);
  });

  test("reads, writes and edits files, and tells the model what went wrong", async () => {
    const job = await run([
      call("write", { path: "a dir/$(x).txt", content: "one\ntwo\nthree\n" }),
      call("read", { path: "a dir/$(x).txt", offset: 2, limit: 1 }),
      call("edit", { path: "sum.sh", old: "absent", new: "x" }),
      call("read", { path: "absent" }),
      call("read", {}),
      call("search", {}),
      call("bash", { command: "sleep 999 & sleep 999", timeout: 0.2 }),
      call("edit", { path: "/workspace/sum.sh", old: " - ", new: " + " }),
      say("Done"),
    ]);
    expect(resultsOf(job)).toEqual([
      "Saved a dir/$(x).txt",
      "two\n[3 lines in all. Go on with offset 3.]",
      expect.stringContaining("old was not found"),
      "absent is not a file",
      "path: is required",
      expect.stringContaining('There is no tool "search"'),
      "[timed out after 0.2 s]",
      "Saved /workspace/sum.sh",
    ]);
    expect(job).toMatchObject({ outcome: "branch_pushed", usage: { toolCalls: 8, toolFailures: 5 } });
  });

  test("lets the agent give up, and keeps its patch", async () => {
    const job = await run([bash("echo 1 > half"), call("give_up", { reason: "It needs a GPU" })]);
    expect(job).toMatchObject({
      outcome: "agent_gave_up",
      reason: expect.stringContaining("It needs a GPU"),
      change: { files: 1 },
    });
  });

  test("warns an agent that repeats itself, then stops it", async () => {
    const job = await run([bash("true")]);
    expect(resultsOf(job).map((text) => text.includes("repeating"))).toEqual([false, false, ...Array(6).fill(true)]);
    expect(job.outcome).toBe("limit_reached");
  });

  test("waits as long as the provider asks, but not for a refused key", async () => {
    const job = await run([refuse(429, { message: "slow down" }, { "retry-after": "0.05" }), bash(FIX), say("Done")]);
    expect([job.outcome, job.events.find(({ type }) => type === "model.retry").data.waitMs]).toEqual([
      "branch_pushed",
      50,
    ]);
    const refused = await run([refuse(401, { message: "Incorrect API key" })]);
    expect(refused).toMatchObject({
      outcome: "model_error",
      reason: expect.stringContaining("Incorrect API key"),
      requests: [{}],
    });
  });

  test.each([
    ["is nearly full", [bash(FIX, { usage: { input: 3500 } })], { id: "small" }],
    ["overflows", [bash(FIX), refuse(400, { message: "prompt is too long" })], { provider: "messages" }],
  ])("starts again from the task and a summary when the context %s", async (_name, steps, options) => {
    const job = await run([...steps, say("I fixed the sign."), say("Done")], {}, options);
    const [summarising, resumed] = job.requests.slice(-2);
    expect(summarising.lastText).toContain("sed -i");
    expect(resumed.lastText).toMatch(/^Fix the sum\.\n.*I fixed the sign\.$/s);
    expect([job.outcome, resumed.messages.length]).toEqual(["branch_pushed", job.requests[0].messages.length]);
  });

  test("goes on from its record when the summary is empty", async () => {
    const steps = [bash(FIX, { usage: { input: 3500 } }), say("", { stop: "length" }), say("Done")];
    const { requests } = await run(steps, { dryRun: true }, { id: "cramped" });
    expect(requests[2].lastText).toMatch(/Your notes so far:.*sed -i/s);
  });
});

describe.concurrent("limits", () => {
  test.each([
    ["steps", { steps: 2 }, counting(), undefined, 2],
    ["tokens", { tokens: 2500 }, counting({ usage: { input: 1000 } }), undefined, 3],
    ["costUsd", { costUsd: 2.5 }, counting(), { id: "priced" }, 3],
    ["tokens", {}, counting({ usage: { input: 1000, output: 5_000_000 } }), undefined, 1],
    ["minutes", { minutes: 0.005 }, stall(), undefined, 0],
  ])("on %s (%j) end the job", async (key, limits, step, options, steps) => {
    const job = await run([step], { limits }, options);
    expect(job).toMatchObject({
      outcome: "limit_reached",
      reason: expect.stringContaining(`limits.${key}`),
      usage: { steps },
    });
  });

  test("count across attempts, and a higher one lets the job go on with its work", async () => {
    const { id, requests } = await run([bash(FIX), bash("cat sum.sh > copy"), say("Done")], { limits: { steps: 1 } });
    await app.client.retry(id);
    expect([(await app.settled(id)).outcome, requests.length]).toEqual(["limit_reached", 1]);
    await app.client.retry(id, { limits: { steps: 5 } });
    const job = await app.settled(id);
    expect(job).toMatchObject({ outcome: "branch_pushed", attempts: 3, usage: { steps: 3 } });
    expect(git(repo, "show", `${job.change.commit}:copy`)).toContain("+");
  });
});

describe.concurrent("the gate", () => {
  test("fails a Done that changed nothing, and passes it only on a green base", async () => {
    expect(await run([say("Done")])).toMatchObject({ outcome: "gate_failed", change: null, usage: { steps: 3 } });
    expect(await run([say("Done")], { repo: makeRepo(SOUND) })).toMatchObject({
      outcome: "no_changes",
      gate: { passed: true },
    });
  });

  test("keeps the base's test command, whatever the agent writes", async () => {
    const job = await run([bash("echo 'test: exit 0' > .pullwright.yaml"), say("Done")], { gate: { repairRounds: 0 } });
    expect(job).toMatchObject({ outcome: "gate_failed", gate: { checks: [{ command: "sh check.sh" }] } });
  });

  test("ends a job with no check before any token, unless a person is to approve it", async () => {
    const untested = makeRepo({ "sum.sh": BUGGY["sum.sh"] });
    expect(await run([say("Done")], { repo: untested })).toMatchObject({ outcome: "no_gate", requests: [] });
    const held = await run([bash(FIX), say("Done")], { repo: untested, test: false });
    expect(held).toMatchObject({
      status: "awaiting_approval",
      gate: { passed: false, findings: [{ kind: "unverified" }] },
    });
    await expect(app.client.decide(held.id, "approve", "0000000")).rejects.toMatchObject({ status: 409 });
    await app.client.decide(held.id, "approve", held.change.commit);
    expect((await app.settled(held.id)).outcome).toBe("branch_pushed");
  });
});

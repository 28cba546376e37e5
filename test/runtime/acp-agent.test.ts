import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { FIX, SOUND } from "../support/repos.ts";
import { call, MODEL_KEY, say } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";
import { beside, bundled, dataOf, installed, OPENCODE, recipe } from "./counterparts.ts";

let app;
const unstreamed = [];
const provider = createServer(async (request, response) => {
  unstreamed.push({ ...(await json(request)), key: request.headers.authorization });
  const usage = { input_tokens: 70, output_tokens: 5 };
  response.end(JSON.stringify({ content: [{ type: "text", text: "Hi" }], stop_reason: "end_turn", usage }));
});
beforeAll(async () => {
  const models = { small: { maxOutputTokens: 100, price: { input: 1000, output: 2000 } } };
  const plain = { protocol: "anthropic-messages", baseUrl: await listen(provider), apiKeyEnv: "SCRIPTED_KEY", models };
  app = await startApp({ config: { providers: { plain } } });
});
afterAll(() => Promise.all([app.stop(), close(provider)]));

test.skipIf(!installed(OPENCODE))(
  "opencode works in the sandbox with no key, and repairs what the gate refuses",
  async () => {
    const shell = (command) => call("bash", { command, description: "Run it" });
    const turns = [shell("env"), say("Done."), shell(FIX), say("Add the numbers up\n\nThe sign was wrong.")];
    // opencode also asks for a title, with no tools.
    const steps = [({ body }) => (body.tools?.length ? turns.shift() : say("A title"))];
    const { acp } = recipe("opencode").agent;
    const job = await app.run(steps, { agent: { acp: { ...acp, command: OPENCODE } } });

    expect(job).toMatchObject({ outcome: "branch_pushed", change: { files: 1, title: "Add the numbers up" } });
    expect(job.usage).toMatchObject({
      steps: job.requests.length,
      outputTokens: 20 * job.requests.length,
      toolCalls: 2,
    });
    expect(resultsOf(job)[0]).toContain("HOME=/home/agent");
    expect(resultsOf(job)[0]).not.toMatch(new RegExp(`${MODEL_KEY}|redacted`));
    expect(dataOf(job, "acp.started")).toEqual([{ agent: expect.stringMatching(/opencode/i) }]);
    expect(dataOf(job, "acp.permission")).toMatchObject(Array(2).fill({ kind: "execute", allowed: true }));
    expect(JSON.stringify(job.requests.at(-1).body)).toContain("2 + 3 is not 5");

    let last = { messages: [] };
    const rebuilt = dataOf(job, "acp.request").map(({ fields, kept, added }) => {
      last = { ...(fields ?? last), messages: [...last.messages.slice(0, kept), ...added] };
      return last;
    });
    expect(rebuilt).toEqual(job.requests.map(({ body }) => body));
  },
  180_000,
);

describe("an outside agent", () => {
  const repo = makeRepo({ ...SOUND, "agent.mjs": bundled(beside("outside-agent.mjs")) });
  const run = (behaviour, acp, job) =>
    app.run(
      [say("Hi")],
      { repo, dryRun: true, agent: { acp: { command: "node", args: ["agent.mjs", behaviour], ...acp } }, ...job },
      { provider: "messages" },
    );

  test("is permitted only what the policy names, and reaches only the job's model, metered", async () => {
    const job = await run("probe", {}, { model: "plain/small" });
    expect(job.agent.summary).toBe("id-allow_once id-reject_once cancelled cancelled 400 400 Hi");
    expect(dataOf(job, "acp.permission").map(({ allowed }) => allowed)).toEqual([true, false, false, false]);
    expect(unstreamed).toMatchObject([{ model: "small", max_tokens: 100, key: `Bearer ${MODEL_KEY}` }]);
    expect(job).toMatchObject({ outcome: "patch_ready", usage: { steps: 1, inputTokens: 70, costUsd: 0.08 } });
  });

  test("is stopped at the limit, however many requests it sends at once", async () => {
    const job = await run("spend", {}, { limits: { steps: 4 } });
    expect(job).toMatchObject({ outcome: "limit_reached", usage: { steps: 4 }, change: { files: 1 } });
    expect(job.requests).toHaveLength(4);
  });

  test.each([
    ["crash", {}, /failed: it ended, exit code 9 \("out of cheese"\)/],
    ["hang", { idleMinutes: 0.06 }, /no sign of life/],
  ])("that does %s ends in a reason, with its work kept", async (behaviour, acp, reason) => {
    const job = await run(behaviour, acp);
    expect(job).toMatchObject({ outcome: "infra_error", reason: expect.stringMatching(reason), change: { files: 1 } });
  });

  test("that is no ACP agent fails at once", async () => {
    const job = await run("", { command: "echo", args: ["usage: nonsense"] });
    expect(job).toMatchObject({ outcome: "setup_failed", reason: expect.stringContaining("starts an ACP agent") });
  });

  test("is stopped by a budget", async () => {
    await app.stop();
    const providers = { messages: { models: { dear: { price: { input: 0, output: 25_000 } } } } };
    app = await startApp({ config: { providers, budget: { dailyUsd: 1 } } });
    const { model, requests } = app.model.script([say("Hi")], { provider: "messages", id: "dear" });
    expect(await run("spend", {}, { model })).toMatchObject({ outcome: "budget_spent", usage: { costUsd: 1 } });
    expect(requests).toHaveLength(2);
  });
});

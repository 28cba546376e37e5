import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { makeRepo, startApp } from "../support/app.ts";
import { cli, spawnCli } from "../support/cli.ts";
import { TOKEN } from "../support/deployment.ts";
import { FIX, git } from "../support/repos.ts";
import { bash, call, say, stall } from "../support/scripted-model.ts";

let app;
let env;
beforeAll(async () => {
  app = await startApp();
  env = { ...app.env, PULLWRIGHT_URL: app.url };
});
afterAll(() => app.stop());

describe("a finished job", () => {
  const repo = makeRepo();
  let job;
  beforeAll(async () => {
    const steps = [
      bash("echo one > first; cat sum.sh"),
      call("delegate", { tasks: ["Note the time"], write: true }),
      bash("echo always; date +%N | tee second"),
      say("Noted."),
      bash(`echo three > third; ${FIX}`),
      say("Done."),
    ];
    job = await app.run(steps, { repo, agent: { preset: "full" }, steps: [{ run: "echo begun" }, { agent: "Go." }] });
  });

  test("is forked with a step's history and workspace, another model and an instruction", async () => {
    const other = app.model.script([bash(`ls; ${FIX}`), say("Done.")], { provider: "messages" });
    const flags = ["--at", "2", "--model", other.model, "--instruction", "Be brief.", "--json"];
    const { code, stdout } = await cli(env, "jobs", "fork", job.id, ...flags);
    const fork = JSON.parse(stdout);
    expect({ code, ...fork }).toMatchObject({ code: 0, outcome: "branch_pushed", usage: { steps: 2, toolCalls: 1 } });
    const history = JSON.stringify(other.requests[0].messages);
    expect(history).toMatch(/echo one > first.*Noted\..*Be brief\./);
    expect(history).not.toContain("third");
    expect(other.requests[1].lastText).toBe("check.sh\nfirst\nsecond\nsum.sh");
    expect(git(repo, "rev-parse", job.change.branch)).toBe(job.change.commit);
    await expect(app.client.json("POST", `/v1/jobs/${job.id}/fork`, { body: { at: 5 } })).rejects.toThrow("only 4");
  });

  test("is replayed with no model, which shows the one result that differs", async () => {
    const { code, stdout } = await cli(env, "jobs", "replay", job.id);
    expect(stdout).toMatch(/^Step 2, different: bash .*date.*\n {2}- \d+\n {2}\+ \d+\n\nOf 4 calls of job \w+, 1 gave/);
    expect(code).toBe(1);
    expect(job.requests).toHaveLength(6);
  });

  test("is exported as JSON Lines", async () => {
    const [first, ...events] = (await cli(env, "jobs", "export", job.id)).stdout.trimEnd().split("\n").map(JSON.parse);
    expect(first).toMatchObject({ type: "receipt", data: { id: job.id, outcome: "branch_pushed" } });
    expect(events).toEqual(job.events);
  });
});

describe("/mcp", () => {
  const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };

  test.each([
    ["1.x", Client, StreamableHTTPClientTransport, undefined],
    ["2.x", v2.Client, v2.StreamableHTTPClientTransport, { versionNegotiation: { mode: "auto" } }],
  ])("lets a %s client submit a job, follow it and read its receipt", async (_line, Kind, Transport, options) => {
    const client = new Kind({ name: "test", version: "1" }, options);
    await client.connect(new Transport(new URL(`${app.url}/mcp`), { requestInit }));
    const use = async (name, input) => (await client.callTool({ name, arguments: input })).content[0].text;
    const { model } = app.model.script([bash(FIX), say("Done.")]);
    const submission = { repo: makeRepo(), task: "Fix the sum.", key: model, fields: { model } };
    const { id } = JSON.parse(await use("submit_job", submission));

    expect(JSON.parse(await use("submit_job", submission)).id).toBe(id);
    const receipt = JSON.parse(await use("get_job", { id, waitSeconds: 50 }));
    expect(receipt).toMatchObject({ outcome: "branch_pushed", gate: { passed: true } });
    expect(await use("get_job_events", { id })).toContain("gate.finished");
    expect(await use("get_job_patch", { id })).toContain("+echo $(($1 + $2))");
    expect(JSON.parse(await use("list_jobs", { repo: submission.repo }))).toMatchObject([{ id }]);
    expect(await use("cancel_job", { id })).toContain("has already ended");
    expect(await use("submit_job", { ...submission, fields: { modl: "x" } })).toContain('did you mean "model"');
    await client.close();
  });

  test("needs a token", async () => {
    expect((await fetch(`${app.url}/mcp`, { method: "POST" })).status).toBe(401);
  });
});

test("pullwright acp lets an editor hand over a task, watch it, and cancel another", async () => {
  const cancelling = () => editor.agent.notify(acp.methods.agent.session.cancel, { sessionId }).then(stall);
  const { model } = app.model.script([bash(FIX), say("Done."), cancelling]);
  const { child, done } = spawnCli(env, ["acp", "--model", model]);
  const updates = [];
  const input = Readable.toWeb(child.stdout.map((text) => Buffer.from(text)));
  const editor = acp
    .client({ name: "editor" })
    .onNotification(acp.methods.client.session.update, ({ params }) => void updates.push(params.update))
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), input));
  await editor.agent.request(acp.methods.agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION });
  const { sessionId } = await editor.agent.request(acp.methods.agent.session.new, { cwd: makeRepo(), mcpServers: [] });
  const ask = (text) =>
    editor.agent.request(acp.methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] });

  expect(await ask("Fix the sum.")).toEqual({ stopReason: "end_turn" });
  expect(await ask("Fix it again.")).toEqual({ stopReason: "cancelled" });
  expect(updates.filter(({ toolCallId }) => toolCallId)).toMatchObject([
    { kind: "execute", title: `$ ${FIX}` },
    { status: "completed" },
  ]);
  expect(updates.map(({ content }) => content?.text).join("")).toMatch(/succeeded: branch_pushed.*```diff/s);
  child.stdin.end();
  expect((await done).code).toBe(0);
});

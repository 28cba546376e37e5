import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import Ajv from "ajv";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { mergeLayers } from "../../src/domain/settings.ts";
import { modelIdsIn } from "../../src/runtime/providers/list-models.ts";
import { makeRepo, startApp } from "../support/app.ts";
import { cli } from "../support/cli.ts";
import { PROTOCOLS } from "../support/model-protocols.ts";
import { SOUND } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";
import { dataOf } from "./counterparts.ts";

/** Refuses one field, and silently ignores three others. */
const gateway = createServer(async (request, response) => {
  if (request.method === "GET")
    return response.end(JSON.stringify({ code: 0, result: { list: [{ model: "coder" }] } }));
  const body = await json(request);
  if (body.messages[0].role === "system")
    return response.writeHead(400).end(JSON.stringify({ error: { message: "Unsupported role: system" } }));
  const thinks = body.enable_thinking !== false;
  const calls = body.tools && body.messages.length === 2 ? [{ id: "1", name: "look_up", input: "{}" }] : [];
  const output = body.tools ? (thinks ? 350 : 100) : Math.min(500, body.max_completion_tokens ?? 500);
  const usage = { input: 50, output, cached: body.cache_control ? 40 : 0 };
  const reply = { text: "Teal.", reasoning: thinks ? "Hm." : "", calls, usage };
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of PROTOCOLS["/v1/chat/completions"].events(reply, body))
    response.write(`data: ${JSON.stringify(event)}\n\n`);
  response.end();
});

let app;
let config;
beforeAll(async () => {
  const odd = { protocol: "openai-completions", baseUrl: await listen(gateway) };
  config = { model: "odd/coder", providers: { odd } };
  app = await startApp({ config });
});
afterAll(() => Promise.all([app.stop(), close(gateway)]));

test("doctor works out a gateway's dialect, and finds nothing wrong once its lines are set", async () => {
  const env = { ...app.env, PULLWRIGHT_URL: app.url };
  const first = await cli(env, "doctor", makeRepo(), "--json");
  const { settings, findings } = JSON.parse(first.stdout);
  expect(first.code).toBe(1);
  expect(findings.slice(0, 3)).toMatchObject(Array(3).fill({ status: "ok" }));
  expect(findings.map(({ text }) => text).join("\n")).toMatch(
    /lists 1 model: coder.*700 output tokens where 200 would/s,
  );
  const lines = parse(findings.find(({ status, lines }) => status === "problem" && lines).lines);
  expect(lines.providers.odd.models.coder).toEqual({
    effort: "none",
    dialect: {
      systemRole: "developer",
      maxTokensField: "max_completion_tokens",
      thinking: "enable_thinking",
      cacheMarkers: true,
    },
  });
  expect(Object.fromEntries(settings.map(({ key, origin }) => [key, origin]))).toMatchObject({
    model: join(app.home, "config.yaml"),
    "sandbox.kind": "$PULLWRIGHT_SANDBOX",
    "defaults.limits.costUsd": "default",
  });

  app.writeConfig(mergeLayers(config, lines));
  const second = await cli(env, "doctor", "--storage");
  expect(second.stdout).toMatch(/✓ database: Postgres.*✓ queue: Redis.*✓ sandbox: bubblewrap.*It caches prompts/s);
  expect(second.code).toBe(0);
});

test("a job says so when its model thinks unasked or caches nothing", async () => {
  const dear = { reasoning: "Hm.", usage: { input: 9000 } };
  const job = await app.run([...[1, 2, 3, 4].map((n) => bash(`echo ${n}`, dear)), say("Done.")], {
    repo: makeRepo(SOUND),
  });
  expect(dataOf(job, "job.note").map(({ text }) => text)).toEqual([
    expect.stringMatching(/thinks although.*pullwright doctor/),
    expect.stringMatching(/no use of a prompt cache.*pullwright doctor/),
  ]);
});

test.each([
  [{ object: "list", data: [{ id: "a", name: "A" }] }],
  [["a"]],
  [{ models: [{ name: "a" }] }],
  [{ models: { a: { context: 1 } } }],
  [{ success: true, errors: [], data: { models: [{ model_name: "a" }] } }],
])("models are found in %j", (envelope) => expect(modelIdsIn(envelope)).toEqual(["a"]));

test("init writes what it detects, with a schema that editors can use, and replaces nothing", async () => {
  const env = { PULLWRIGHT_HOME: scratchFolder() };
  const repo = makeRepo({ "package.json": JSON.stringify({ scripts: { test: "node --test" } }) });
  const readBack = (file) => {
    const text = readFileSync(file, "utf8");
    const schema = JSON.parse(readFileSync(join(file, "..", /\$schema=(\S+)/.exec(text)[1]), "utf8"));
    const accepts = new Ajv({ strict: false, logger: false }).compile(schema);
    expect([accepts(parse(text)), accepts({ tset: "x" })]).toEqual([true, false]);
    return parse(text);
  };
  expect((await cli(env, "init", repo)).code).toBe(0);
  expect(readBack(join(repo, ".pullwright.yaml"))).toEqual({ test: "npm test" });
  expect(await cli(env, "init", repo)).toMatchObject({ code: 2, stderr: expect.stringContaining("--force") });
  expect(await cli(env, "init", "--operator")).toMatchObject({ code: 0 });
  expect(readBack(join(env.PULLWRIGHT_HOME, "config.yaml"))).toHaveProperty("ceilings");
});

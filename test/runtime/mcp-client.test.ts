import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { McpServer as OldServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { nameOf } from "../../src/runtime/mcp/tools.ts";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { SOUND } from "../support/repos.ts";
import { bash, call, say } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";
import { beside, bundled, dataOf, toolNames } from "./counterparts.ts";

const EVERYTHING = beside("../../node_modules/@modelcontextprotocol/server-everything/dist/transports/stdio.js");
const SECRET = "tracker-token-0123456789";

// Lists one tool, and dies or hangs when it is called.
const FAULTY = `
console.log("a banner");
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = (result) => console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  if (method === "initialize") answer({ ...params, capabilities: { tools: {} }, serverInfo: params.clientInfo });
  if (method === "tools/list") answer({ tools: [{ name: "go", inputSchema: { type: "object" } }] });
  if (params?.arguments?.how === "crash") { console.error("out of cheese"); process.exit(7); }
  if (params?.arguments?.how === "babble") answer({ content: 5 });
});`;

let app;
let tracker;
let trackerUrl;
let trackerRequests = 0;
let docs;
const docsRepo = makeRepo(SOUND);
const repo = makeRepo({ ...SOUND, "everything.mjs": bundled(EVERYTHING), "faulty.cjs": FAULTY });
const everything = { command: "node", args: ["everything.mjs"] };
const run = (steps, agent) => app.run([...steps, say("Done.")], { repo, agent, dryRun: true });

/** A server on the SDK's 2.x line, with a large catalogue. */
function trackerServer() {
  const server = new McpServer({ name: "tracker", version: "2" });
  const answer = (words) => ({ content: [{ type: "text", text: words }] });
  const inputSchema = z.object({ id: z.number() });
  server.registerTool("close.ticket", { description: "Closes a ticket", inputSchema }, ({ id }) =>
    answer(`closed ${id} as ${SECRET}`),
  );
  for (let index = 0; index < 300; index++)
    server.registerTool(`report_${index}`, { description: `Gives report ${index}`, inputSchema }, () => answer(""));
  return server;
}

/** A server on the 1.x line, which keeps one session and answers in streams. /moved points to the tracker. */
async function startDocs() {
  const server = new OldServer({ name: "docs", version: "1" });
  server.registerTool("look", {}, () => ({ content: [{ type: "text", text: "Page 1" }] }));
  const ended = new Promise((resolve) => {
    server.server.onclose = resolve;
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => "one" });
  await server.connect(transport);
  const http = createServer((request, response) =>
    request.url === "/moved"
      ? response.writeHead(307, { location: trackerUrl }).end()
      : transport.handleRequest(request, response),
  );
  return { url: await listen(http), http, ended };
}

beforeAll(async () => {
  const handler = createMcpHandler(trackerServer);
  tracker = createServer(async (request, response) => {
    trackerRequests++;
    const { method, headers } = request;
    if (headers.authorization !== `Bearer ${SECRET}`) return response.writeHead(401).end();
    const body = method === "POST" ? await text(request) : undefined;
    const answer = await handler.fetch(new Request(trackerUrl, { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  trackerUrl = `${await listen(tracker)}/mcp`;
  const mcpServers = {
    tracker: { url: trackerUrl, tokenEnv: "TRACKER_TOKEN" },
    local: { command: process.execPath, args: [EVERYTHING], secrets: ["TRACKER_TOKEN"], tools: ["get-env"] },
    elsewhere: { url: trackerUrl, repos: ["acme/*"] },
  };
  docs = await startDocs();
  const repos = { [docsRepo]: { sandbox: { allowHosts: [new URL(docs.url).host] } } };
  app = await startApp({ config: { mcpServers, repos }, env: { TRACKER_TOKEN: SECRET } });
});
afterAll(() => Promise.all([app.stop(), close(tracker), close(docs.http)]));

test("a stdio server runs in the sandbox, with only the allowed tools, and its images reach the model", async () => {
  const steps = [call("all__get-env", {}), call("all__get-tiny-image", {}), call("all__echo", { message: "hi" })];
  const job = await run(steps, { preset: "minimal", mcp: { all: { ...everything, tools: ["get-env", "*-image"] } } });
  expect(toolNames(job.requests[0])).toEqual(["bash", "all__get-env", "all__get-tiny-image", "give_up"]);
  const [environment, , refused] = resultsOf(job);
  expect(JSON.parse(environment).HOME).toBe("/home/agent");
  expect(environment).not.toContain("TRACKER_TOKEN");
  expect(job.requests[2].messages.at(-1).content[1].image_url.url).toMatch(/^data:image\/png/);
  expect(refused).toContain('There is no tool "all__echo"');
});

test("the operator's servers get their credential on the worker, and a large catalogue is searched", async () => {
  const use = (name, input) => call("use_tool", { name, input });
  const steps = [
    call("find_tools", { query: "close tickets" }),
    ({ lastText }) => use(JSON.parse(lastText.split("\n")[0]).name, { id: 7 }),
    use("local__get-env"),
  ];
  const job = await run(steps, { mcp: { tracker: true, local: true } });
  expect(toolNames(job.requests[0])).toEqual(["bash", "read", "edit", "write", "find_tools", "use_tool", "give_up"]);
  expect(JSON.stringify(job.requests[0].body).length).toBeLessThan(3300);
  const [, closed, environment] = resultsOf(job);
  expect(closed).toBe("closed 7 as [redacted]");
  expect(JSON.parse(environment)).toMatchObject({ TRACKER_TOKEN: "[redacted]" });
  expect(environment).not.toContain("SCRIPTED_KEY");
});

test("in the code preset one script calls the tools, MCP's included, and no credential reaches it", async () => {
  const code = `
    const sums = await Promise.all([1, 2, 3].map((a) => tools["all__get-sum"]({ a, b: 10 })));
    await tools.write({ path: "sums.txt", content: sums.join("\\n") });
    console.log(await tools.bash({ command: "grep -c 'is 1' sums.txt" }));
    await tools.read({ path: "absent" }).catch((error) => console.log(error.message));
    return [...(await tools["${nameOf("tracker", "close.ticket")}"]({ id: 1 }))].join("_");`;
  const mcp = { all: { ...everything, tools: ["get-sum"] }, tracker: { tools: ["close.*"] } };
  const job = await run(
    [
      call("script", { code }),
      ...["nonsense(", "await new Promise(() => {})"].map((bad) => call("script", { code: bad })),
    ],
    { preset: "code", mcp },
  );
  expect(toolNames(job.requests[0])).toEqual(["script", "give_up"]);
  expect(resultsOf(job)).toEqual([
    `3\nabsent is not a file\n${[..."closed 1 as [redacted]"].join("_")}`,
    expect.stringMatching(/^SyntaxError.*exit code 1/s),
    expect.stringMatching(/cannot happen.*exit code 1/s),
  ]);
  expect(dataOf(job, "script.call")).toHaveLength(7);
  expect(job).toMatchObject({ outcome: "patch_ready", change: { files: 1 } });
});

describe("a faulty server", () => {
  test("is started afresh, and in the end stops the job with a reason and the work kept", async () => {
    const steps = [bash("echo work > kept"), ...["hang", "babble", "crash"].map((how) => call("bad__go", { how }))];
    const job = await run(steps, { mcp: { bad: { command: "node", args: ["faulty.cjs"], timeoutSeconds: 3 } } });
    expect(resultsOf(job).slice(1)).toEqual([
      expect.stringContaining("no answer in 3 s"),
      expect.stringContaining("what it sent is not MCP"),
    ]);
    expect(job).toMatchObject({ outcome: "infra_error", change: { files: 1 } });
    expect(job.reason).toMatch(/"bad" failed 3 times in a row: .*exit code 7.*out of cheese/);
  });

  test("that does not start costs no tokens", async () => {
    const job = await run([], { mcp: { bad: { command: "no-such-program" } } });
    expect(job).toMatchObject({ outcome: "setup_failed", requests: [] });
    expect(job.reason).toMatch(/"bad" did not start: .*no-such-program: not found/);
  });
});

test("a job's own url is reached where the operator allows it, and its session ends with the job", async () => {
  const runWith = (path) =>
    app.run([call("docs__look", {}), say("Done.")], {
      ...{ repo: docsRepo, dryRun: true },
      agent: { mcp: { docs: { url: `${docs.url}${path}` } } },
    });
  expect(resultsOf(await runWith("/mcp"))).toEqual(["Page 1"]);
  await docs.ended;

  const before = trackerRequests;
  expect(await runWith("/moved")).toMatchObject({ outcome: "setup_failed" });
  expect(trackerRequests).toBe(before);
});

test("a job can name neither a private address nor a server that is not for its repository", async () => {
  const before = trackerRequests;
  const job = await run([], { mcp: { mine: { url: trackerUrl } } });
  expect(job.reason).toContain("is a private address");
  expect(trackerRequests).toBe(before);
  await expect(run([], { mcp: { elsewhere: true } })).rejects.toThrow(/may not use it/);
  await expect(run([], { mcp: { absent: true } })).rejects.toThrow(/mcpServers.absent/);
});

test("names suit every provider and stay apart", () => {
  const names = ["a.b", "a_b", "a/b", "x".repeat(128), `${"x".repeat(127)}y`].map((tool) => nameOf("s", tool));
  expect(new Set(names).size).toBe(5);
  for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
});

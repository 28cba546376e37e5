import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadPlugins } from "../../src/cli/service/load-plugins.ts";
import { startService } from "../../src/cli/service/start.ts";
import { resultsOf, startApp } from "../support/app.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { SOUND } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, call, say } from "../support/scripted-model.ts";
import { beside } from "./counterparts.ts";

let app;
let github;
beforeAll(async () => {
  github = await startGitHub(scratchFolder());
  const config = {
    plugins: [beside("../../examples/plugin.mjs"), beside("wrapping-plugin.mjs")],
    providers: { tin: { protocol: "plugin:canned", baseUrl: github.url } },
    forges: { house: { plugin: "house", url: github.url, tokenEnv: "FORGE_TOKEN" } },
    sandbox: { kind: "plugin:wrapped" },
  };
  // From the source, since the second plugin imports parts of it.
  app = await startApp({ sandbox: "", config, env: { FORGE_TOKEN: GITHUB_TOKEN } }, startService);
});
afterAll(() => Promise.all([app.stop(), github.stop()]));

test("the example's tool serves the agent, and its check fails the gate", async () => {
  const steps = [call("history", { path: "sum.sh" }), bash("seq 1000 > big"), say("Done.")];
  const checks = [{ name: "size", plugin: "small-files", with: { maxKb: 1 } }];
  const job = await app.run(steps, { agent: { tools: ["history"] }, gate: { checks, repairRounds: 0 } });
  expect(resultsOf(job)[0]).toBe("The first commit\n");
  expect(job.outcome).toBe("gate_failed");
  expect(job.gate.checks[1]).toMatchObject({ passed: false, passedOnBase: true, output: "Larger than 1 KB:\nbig\n" });
  await expect(app.submit([], { gate: { checks: [{ name: "x", plugin: "absent" }] } })).rejects.toThrow(
    "No plugin adds",
  );
});

test("a plugin's agent, provider, sandbox and forge carry a job to its pull request", async () => {
  github.addRepo("acme/api", SOUND);
  const job = await app.run([], { repo: "acme/api", model: "tin/can", agent: { plugin: "one-shot" } });
  expect(job).toMatchObject({ outcome: "pr_opened", sandbox: { kind: "wrapped" } });
  expect(String(Buffer.from(await app.client.patch(job.id)))).toContain("+can");
  expect(github.pulls.map(({ title }) => title)).toEqual(["[house] Fix the sum"]);
});

test.each([
  ["export const x = 1", "default export must be a function"],
  ["export default () => ({ tool: [] })", 'did you mean "tools"'],
  ['export default ({ defineTool }) => ({ tools: [defineTool("bash", "", {}, () => "")] })', '"bash" is taken'],
])("the plugin `%s` is refused", async (source, message) => {
  const file = join(scratchFolder(), "plugin.mjs");
  writeFileSync(file, source);
  await expect(loadPlugins([file])).rejects.toThrow(message);
});

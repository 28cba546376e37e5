import { execFileSync } from "node:child_process";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { changedFiles, commit, FIX, initRepo } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";

let app;
let registryUrl;
const downloads = [];
/** Serves any name as a package that exports it. */
const registry = createServer((request, response) => {
  const [, name, isTarball] = /^\/(\w+)(\.tgz)?/.exec(request.url);
  const version = { name, version: "1.0.0", dist: { tarball: `${registryUrl}/${name}.tgz` } };
  if (!isTarball)
    return response.end(JSON.stringify({ name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }));
  downloads.push(name);
  const files = { "package/package.json": JSON.stringify(version), "package/index.js": `module.exports = "${name}";` };
  response.end(execFileSync("tar", ["-cz", "package"], { cwd: initRepo(scratchFolder(), files) }));
});

beforeAll(async () => {
  registryUrl = await listen(registry);
  // With these the sandbox asks the proxy for loopback addresses too.
  const env = { NO_PROXY: "none", no_proxy: "none" };
  app = await startApp({ config: { defaults: { env, sandbox: { allowHosts: [new URL(registryUrl).host] } } } });
});
afterAll(() => Promise.all([app.stop(), close(registry)]));

const setupOf = (job) => job.events.find(({ type }) => type === "setup.finished").data;
const nodeRepo = (manifest, files) =>
  makeRepo({
    "package.json": JSON.stringify(manifest),
    ".npmrc": `registry=${registryUrl}`,
    ".gitignore": "dist\n",
    ...files,
  });

describe.concurrent("setup", () => {
  test("installs through the proxy once, and again for a change to the manifests", async () => {
    const repo = nodeRepo(
      { dependencies: { first: "1" }, scripts: { test: "node check.js" } },
      { "check.js": "require('first'); require('./lib')" },
    );
    const cold = await app.run([bash("touch lib.js"), say("Done")], { repo });
    expect([cold.outcome, setupOf(cold), changedFiles(repo, cold.change.commit)]).toMatchObject([
      "branch_pushed",
      { cached: false, hosts: ["127.0.0.1"] },
      ["lib.js"],
    ]);

    commit(repo, { "notes.txt": "Not a manifest." });
    let downloadsAtStart;
    const unrecorded = () => {
      downloadsAtStart = [...downloads];
      return bash(`npm install --no-save second; echo "require('second')" > lib.js`);
    };
    const warm = await app.run([unrecorded, say("Done"), bash("npm install second"), say("Done")], { repo });
    expect(warm.events.filter(({ type }) => type === "gate.finished").map(({ data }) => data.passed)).toEqual([
      false,
      true,
    ]);
    expect([setupOf(warm).cached, downloadsAtStart]).toEqual([true, ["first"]]);
  });

  test.each([
    ["a prepare script", { scripts: { prepare: "mkdir -p dist && cp src/* dist/" } }, undefined],
    ["a custom command", {}, "mkdir -p dist ~/copy && cp src/* ~/copy/ && cp ~/copy/* dist/"],
  ])("keeps no build of %s, so a renamed source fails warm as it would cold", async (_name, manifest, setup) => {
    const repo = nodeRepo(manifest, { "src/a.js": "" });
    const job = await app.run([bash("ls dist; mv src/a.js src/b.js"), say("Done")], {
      repo,
      setup,
      test: "cat dist/a.js",
      gate: { repairRounds: 0 },
    });
    expect([resultsOf(job)[0], job.outcome]).toEqual(["a.js", "gate_failed"]);
  });

  test("that fails ends the job before any token, with its complaint", async () => {
    const job = await app.run([say("Done")], { setup: "echo 'error: no such package'; exit 4" });
    expect(job).toMatchObject({
      outcome: "setup_failed",
      reason: expect.stringContaining("exit code 4: error: no such package"),
      requests: [],
    });
  });

  test("opens no other host to the agent, and the receipt says what would", async () => {
    const job = await app.run([bash(`curl -s http://docs.invalid/; ${FIX}`), say("Done")]);
    expect(job.refusedHosts).toEqual([{ host: "docs.invalid", fix: 'sandbox: { allowHosts: ["docs.invalid"] }' }]);
  });
});

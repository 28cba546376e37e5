import { beforeAll, expect, test } from "vitest";
import { runTrial } from "../../src/gate/trial.ts";
import { checkOut } from "../../src/workspace/checkout.ts";
import { Mirror } from "../../src/workspace/mirror.ts";
import { fetchSources } from "../../src/workspace/sources.ts";
import { Tree } from "../../src/workspace/tree.ts";
import { checkBench } from "../checks/bench.ts";
import { initRepo } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";

const bench = checkBench();

/** Each notes that it ran. The second fails as often as /tmp/failures says. */
const SUITE = {
  "a.test.js": 'require("node:test")("steady", () => require("fs").appendFileSync("/tmp/ran", "steady "));',
  "b.test.js": `const fs = require("fs");
    require("node:test")("doubted", () => {
      fs.appendFileSync("/tmp/ran", "doubted ");
      if (String(fs.readFileSync("/tmp/ran")).match(/doubted/g).length <= fs.readFileSync("/tmp/failures", "utf8")) throw 1;
    });`,
};
const mirror = new Mirror(scratchFolder(), { url: initRepo(scratchFolder(), SUITE) }, new AbortController().signal);
const { commit } = await mirror.fetchBase();
beforeAll(async () => {
  const tree = await Tree.of(mirror, commit);
  await checkOut(bench.sandbox, await fetchSources(tree, tree, { operatorHosts: [] }), "main");
});

test.each([
  [99, "steady doubted doubted ", { passed: false, flaky: [] }],
  [1, "steady doubted doubted steady doubted ", { passed: true, flaky: [expect.stringContaining("doubted")] }],
])(
  "a slow suite runs again in full only if a failure does not repeat alone (fails %d times)",
  async (failures, ran, result) => {
    const real = bench.sandbox;
    await real.capture(`rm -f /tmp/ran; echo ${failures} > /tmp/failures`);
    // The same sandbox, in which every command seems to have taken 25 minutes.
    const sandbox = {
      ...{ cwd: real.cwd, capture: real.capture.bind(real), destroy: async () => {} },
      exec: async (...args) => ({ ...(await real.exec(...args)), ms: 25 * 60_000 }),
    };
    const workspace = { open: async () => ({ sandbox }) };
    const { checks } = await runTrial(workspace, commit, [{ name: "test", run: "node --test --test-concurrency=1" }], {
      reruns: 2,
    });
    expect([String(await real.capture("cat /tmp/ran")), checks[0]]).toMatchObject([ran, result]);
  },
);

// Whole jobs with a large suite and with a large patch, each at a tenth of its size and in full, on a new server.
import { initRepo } from "../../test/support/repos.ts";
import { cpuMs, peakMb } from "../gauges.mjs";
import { atBothSizes } from "../growth.mjs";
import { pushed, TOKEN } from "../lab.mjs";
import { BIN, PATH, run } from "../programs.mjs";
import { FIX, TASK } from "../samples.mjs";

const TESTS_IN_A_FILE = 2000;
const HEAD = 'const assert = require("node:assert"), test = require("node:test"), sum = require("../sum.js");\n';
const PROJECT = {
  "sum.js": "module.exports = (a, b) => a - b;\n",
  "test/sum.test.js": `${HEAD}test("adds two numbers", () => assert.equal(sum(2, 3), 5));\n`,
};
const JOB = { task: TASK, test: "node --test --test-reporter=dot", gate: { maxFiles: 10_000, maxLines: 100_000 } };

const numbered = (count, make) => Array.from({ length: count }, (_each, index) => make(index));

function withTests(count) {
  const testOf = (n) => `test("leaves ${n} alone", () => {\n  assert.equal(sum(${n}, 0), ${n});\n});\n`;
  const fileOf = (file) => HEAD + numbered(TESTS_IN_A_FILE, (n) => testOf(file * TESTS_IN_A_FILE + n)).join("");
  const files = numbered(count / TESTS_IN_A_FILE, (file) => [`test/${file}.test.js`, fileOf(file)]);
  return { files: Object.fromEntries(files), command: FIX };
}

/** A new name for a function that every module uses. */
function withModules(count) {
  const moduleOf = (n) =>
    numbered(40, (line) => `exports.f${line} = (x) => ${line % 20 ? "x" : "oldName(x)"} + ${n};\n`);
  const files = numbered(count, (n) => [`src/${n % 100}/m${n}.js`, moduleOf(n).join("")]);
  return { files: Object.fromEntries(files), command: `${FIX}; find src -type f | xargs sed -i s/oldName/newName/` };
}

async function measure(lab, { files, command }) {
  const repo = await lab.publish(initRepo(lab.scratch(), { ...PROJECT, ...files }));
  const server = await lab.start("serve", await lab.storage());
  try {
    (await lab.model()).script([command]);
    const [started, idleMs] = [performance.now(), cpuMs(server)];
    const { id } = await server.client.submit({ ...JOB, repo });
    const { gate } = await pushed(server.client, id);
    const ms = {
      job: performance.now() - started,
      "in tests": gate.checks[0].ms,
      "server's CPU": cpuMs(server) - idleMs,
    };
    for await (const { type, data } of server.client.follow(id)) {
      if (type === "gate.baseline") ms["in tests"] += data.checks[0].ms;
    }
    const env = { PATH, HOME: server.home, PULLWRIGHT_URL: server.url, PULLWRIGHT_TOKEN: TOKEN };
    for (const verb of ["show", "diff"])
      ms[`jobs ${verb}`] = (await run([process.execPath, BIN, "jobs", verb, id], { env })).ms;
    return { ms, mb: peakMb(server) };
  } finally {
    await server.stop();
  }
}

export const rows = {
  "many-tests": (lab) => atBothSizes(20_000, (count) => measure(lab, withTests(count))),
  "many-files": (lab) => atBothSizes(5000, (count) => measure(lab, withModules(count))),
};

// Whole jobs with a large suite and with a large patch, each at a tenth of its size and in full, on a new server.
import { readFileSync } from "node:fs";
import { initRepo } from "../../test/support/repos.ts";
import { pushed, TOKEN } from "../lab.mjs";
import { BIN, inTurn, PATH, run } from "../programs.mjs";
import { FIX, TASK } from "../samples.mjs";
import { figure } from "../table.mjs";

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
  const proc = (name) => readFileSync(`/proc/${server.child.pid}/${name}`, "utf8");
  const cpuMs = () =>
    proc("stat")
      .split(" ")
      .slice(13, 15)
      .reduce((sum, ticks) => sum + 10 * ticks, 0);
  try {
    (await lab.model()).script([command]);
    const [started, idleMs] = [performance.now(), cpuMs()];
    const { id } = await server.client.submit({ ...JOB, repo });
    const { gate } = await pushed(server.client, id);
    const [ms, ownMs] = [performance.now() - started, cpuMs() - idleMs];
    let testMs = gate.checks[0].ms;
    for await (const { type, data } of server.client.follow(id))
      if (type === "gate.baseline") testMs += data.checks[0].ms;
    const env = { PATH, HOME: server.home, PULLWRIGHT_URL: server.url, PULLWRIGHT_TOKEN: TOKEN };
    const timed = async (verb) => (await run([process.execPath, BIN, "jobs", verb, id], { env })).ms;
    const [showMs, diffMs] = [await timed("show"), await timed("diff")];
    return { ms, testMs, ownMs, showMs, diffMs, peakMb: /VmHWM:\s+(\d+)/.exec(proc("status"))[1] / 1000 };
  } finally {
    await server.stop();
  }
}

async function compare(lab, make, size) {
  const [tenth, whole] = await inTurn(2, (index) => measure(lab, make(index ? size : size / 10)));
  const seconds = (ms) => figure(ms / 1000, "s");
  const describe = ({ ms, testMs, ownMs, peakMb, showMs, diffMs }) =>
    `${seconds(ms)} (tests ${seconds(testMs)}, server's CPU ${seconds(ownMs)}), ${figure(peakMb, "MB")}; ` +
    `show ${figure(showMs, "ms")}, diff ${figure(diffMs, "ms")}`;
  const isMet = Object.keys(whole).every((key) => key === "testMs" || whole[key] <= 10 * tenth[key]);
  return { ours: describe(whole), peers: `a tenth: ${describe(tenth)}`, isMet };
}

export const rows = {
  "many-tests": (lab) => compare(lab, withTests, 20_000),
  "many-files": (lab) => compare(lab, withModules, 5000),
};

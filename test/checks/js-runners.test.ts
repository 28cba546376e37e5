import { beforeAll, describe, expect, test } from "vitest";
import { checkBench, expectCutShort, expectTests } from "./bench.ts";
import { copyPackages } from "./packages.ts";

// To try another release, point this at a node_modules that has it, and choose its tests with -t.
const MODULES = process.env.PULLWRIGHT_TEST_MODULES;
const BIN = "node_modules/.bin";
const bench = checkBench();
beforeAll(() => copyPackages(bench.sandbox, ["jest", "mocha", "vitest", "vite"], MODULES));

const SUITE = {
  "package.json": "{}",
  "test/a.test.js": `describe("sum", () => {
    it("adds", () => { if (/pullwright/i.test(process.env.NODE_OPTIONS + process.env.PATH)) throw new Error("seen"); });
    it("carries", () => { throw new Error("no"); });
    it.skip("later", () => {});
  });`,
  "test/b.test.js": 'it("other", () => {});',
};
const OTHER = { "test/b.test.js > other": "passed" };
const RESULTS = {
  "test/a.test.js > sum > adds": "passed",
  "test/a.test.js > sum > carries": "failed",
  "test/a.test.js > sum > later": "skipped",
  ...OTHER,
};
const BROKEN = { "test/c.test.js": "throw new Error('on import');" };
const BROKEN_RESULT = { "test/c.test.js > (whole file)": "failed" };
const EXITS = { "package.json": "{}", "code.js": "process.exit(0);" };

const rerun = (command, { tests }) =>
  bench.run(
    command,
    tests.filter(({ name }) => name === "other"),
  );
const wrote = async (path) => (await bench.run(`test -s ${path}`)).passed;

describe("Mocha", () => {
  test("is read with its own reporter, and reruns one file", async () => {
    const run = await bench.check(SUITE, `${BIN}/mocha --exit --reporter json >out.json`);
    expectTests(run, RESULTS, { exitCode: 1, runners: ["mocha"], reportProblems: [] });
    expect(await wrote("out.json")).toBe(true);
    expectTests(await rerun(`${BIN}/mocha`, run), OTHER);
  });

  test("is read in parallel, and where a Node flag makes it start a second process", async () => {
    expectTests(await bench.check(SUITE, `${BIN}/mocha --parallel --jobs 2 --no-warnings`), RESULTS);
  });

  test("does not reach its end when it bails", async () => {
    expect(await bench.check(SUITE, `${BIN}/mocha --bail`)).toMatchObject({ endedEarly: true, exitCode: 1 });
  });

  test("does not reach its end when one suite bails", async () => {
    const files = {
      ...SUITE,
      "test/a.test.js": SUITE["test/a.test.js"].replace("() => {", "function () { this.bail(true);"),
    };
    expect(await bench.check(files, `${BIN}/mocha`)).toMatchObject({ endedEarly: true, exitCode: 1 });
  });

  test("has a failed hook as a failed suite", async () => {
    const run = await bench.check(
      { "test/a.js": 'describe("db", () => { before(() => { throw new Error(); }); it("a", () => {}); });' },
      `${BIN}/mocha`,
    );
    expect(run.tests).toMatchObject([{ file: "test/a.js", status: "failed", suite: true }]);
  });

  test.each(['require("../code.js")', 'it("a", () => require("../code.js"))'])("ends early in %s", async (source) => {
    expectCutShort(await bench.check({ ...EXITS, "test/a.js": source }, `${BIN}/mocha`), "mocha began");
  });
});

describe("Jest", () => {
  test("gives an empty list when it finds no tests", async () => {
    expectTests(await bench.check({ "package.json": "{}" }, `${BIN}/jest`), {});
  });

  test("is read behind an npm script that replaces NODE_OPTIONS, beside the config's reporter", async () => {
    const manifest = {
      scripts: { test: "NODE_OPTIONS=--no-warnings jest -i" },
      jest: { testEnvironment: "node", transform: {}, reporters: ["./own.js"] },
    };
    const own = 'module.exports = class { onRunComplete() { require("fs").writeFileSync("out.txt", "done"); } };';
    const run = await bench.check(
      { ...SUITE, ...BROKEN, "own.js": own, "package.json": JSON.stringify(manifest) },
      "npm test",
    );
    expectTests(run, { ...RESULTS, ...BROKEN_RESULT }, { exitCode: 1, runners: ["jest"], reportProblems: [] });
    expect(await wrote("out.txt")).toBe(true);
    expectTests(await rerun(`${BIN}/jest -i`, run), OTHER);
  });

  test("ends early", async () => {
    const files = { ...EXITS, "a.test.js": 'it("a", () => require("./code.js"))' };
    expectCutShort(await bench.check(files, `${BIN}/jest --env=node --transform={}`), "jest began");
  });
});

describe("Vitest", () => {
  test("is read beside the config's reporters", async () => {
    const config =
      'export default { test: { globals: true, reporters: ["junit", "./own.mjs"], outputFile: "out.xml" } };';
    const own = 'import fs from "node:fs"; export default class { onInit() { fs.writeFileSync("out.txt", "done"); } };';
    const run = await bench.check(
      { ...SUITE, ...BROKEN, "own.mjs": own, "vitest.config.mjs": config },
      `${BIN}/vitest`,
    );
    expectTests(run, { ...RESULTS, ...BROKEN_RESULT }, { exitCode: 1, runners: ["vitest"], reportProblems: [] });
    expect([await wrote("out.xml"), await wrote("out.txt")], run.output).toEqual([true, true]);
    expectTests(await rerun(`${BIN}/vitest run --reporter dot`, run), OTHER);
  });

  test("does not reach its end when it bails", async () => {
    expect(await bench.check(SUITE, `${BIN}/vitest run --globals --bail 1 a.test`)).toMatchObject({
      endedEarly: true,
      exitCode: 1,
    });
  });

  test("writes JUnit XML that is read through report", async () => {
    const run = await bench.check(SUITE, {
      run: `${BIN}/vitest run --globals --reporter=junit --outputFile=out/unit.xml`,
      report: "out",
    });
    expectTests(run, RESULTS);
  });
});

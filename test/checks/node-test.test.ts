import { expect, test } from "vitest";
import { checkBench, expectCutShort, expectTests } from "./bench.ts";

const bench = checkBench();
const HEAD = 'const { test, describe, it, after } = require("node:test");';
const SUITE = {
  "test/a.test.js": `${HEAD}
    describe("sum", () => { it("adds", () => {}); it("carries", () => { throw new Error("no"); }); });
    test("outer", async (t) => { await t.test("inner", () => {}); });
    test("later", { skip: true }, () => {}); test("some day", { todo: true }, () => { throw new Error("no"); });
    test("twice", () => {}); test("twice", () => {});`,
};
const RESULTS = {
  "test/a.test.js > sum > adds": "passed",
  "test/a.test.js > sum > carries": "failed",
  "test/a.test.js > outer > inner": "passed",
  "test/a.test.js > outer": "passed",
  "test/a.test.js > later": "skipped",
  "test/a.test.js > some day": "skipped",
  "test/a.test.js > twice": "passed",
  "test/a.test.js > twice #2": "passed",
};

test.each([
  ["npm test", { "package.json": '{ "scripts": { "test": "NODE_OPTIONS=--no-warnings node --test" } }' }],
  ["make test", { Makefile: "test:\n\tnode --test --test-reporter=dot\n.PHONY: test\n" }],
  ["node test/a.test.js", {}],
  [
    "node run.js",
    {
      "run.js":
        'require("node:test").run({ files: ["test/a.test.js"] }).on("test:fail", () => process.exitCode = 1).resume()',
    },
  ],
])("node:test is read behind %s", async (command, files) => {
  const run = await bench.check({ ...SUITE, ...files }, command);
  expectTests(run, RESULTS);
  expect(run).toMatchObject({ passed: false, evidence: "tests", runners: ["node:test"] });
  expect(run.tests[0]).toEqual({
    id: "test/a.test.js > sum > adds",
    name: "sum > adds",
    file: "test/a.test.js",
    status: "passed",
  });
});

test("the project's own reporters still write, and we leave nothing behind", async () => {
  const run = await bench.check(SUITE, "node --test --test-reporter=junit --test-reporter-destination=out.xml");
  expectTests(run, RESULTS);
  const left = await bench.sandbox.capture("grep -c '<testcase' out.xml; find . ~ -type f | sort", {
    cwd: "/workspace",
  });
  expect(
    String(left)
      .split("\n")
      .filter((line) => !/\.npm|\.pullwright\/ca\./.test(line)),
  ).toEqual(["7", "./out.xml", "./test/a.test.js", ""]);
});

test("a file that does not load is a failed suite, a script that asserts is a test, and a helper is neither", async () => {
  const files = {
    "test/broken.test.js": "syntax error",
    "test/script.js": 'require("assert").ok(true); process.exit(0);',
    "test/helper.js": 'exports.assert = require("assert");',
    "test/empty.test.js": HEAD,
  };
  const run = await bench.check(files, "node --test");
  expectTests(run, { "test/script.js > (whole file)": "passed", "test/broken.test.js > (whole file)": "failed" });
  expect(run.tests.filter((each) => each.suite).map((each) => each.file)).toEqual(["test/broken.test.js"]);
});

test("a runner with no tests gives an empty list, and any other command only its exit code", async () => {
  expect(await bench.check({}, "node --test")).toMatchObject({ passed: true, tests: [], evidence: "tests" });
  expect(await bench.run("node -e 0")).toMatchObject({ passed: true, tests: null, evidence: "exit-code", runners: [] });
});

test.each([
  ["on import", "process.exit(0)", `require("../code.js"); ${HEAD} test("a", () => {});`],
  ["in a test", "exports.f = () => process.exit(0)", `${HEAD} test("a", () => require("../code.js").f());`],
  [
    "from a timer",
    "exports.f = () => new Promise(() => setTimeout(process.exit, 1, 0))",
    `${HEAD} test("a", () => require("../code.js").f());`,
  ],
  ["past the exit listeners", "process.reallyExit(0)", `${HEAD} test("a", () => require("../code.js"));`],
])("code that ends the process %s is noticed", async (_, code, suite) => {
  expectCutShort(await bench.check({ "code.js": code, "test/a.test.js": suite }, "node --test"), "test/a.test.js");
});

test.each(["node --test --test-concurrency=1", "node run.js"])("%s notices it in a later file too", async (command) => {
  const files = {
    "run.js": 'require("node:test").run({ files: ["test/a.test.js", "test/b.test.js"] }).resume()',
    "code.js": "process.exit(0)",
    "test/a.test.js": `${HEAD} test("a", () => {});`,
    "test/b.test.js": 'require("../code.js")',
  };
  expectCutShort(await bench.check(files, command), "test/b.test.js");
});

test("--test-force-exit is no early end", async () => {
  const files = { "test/a.test.js": `${HEAD} test("a", () => { setInterval(() => {}, 1000); });` };
  expectTests(await bench.check(files, "node --test --test-force-exit"), { "test/a.test.js > a": "passed" });
});

test("tests see no trace of the probes, and a runner that they start is not counted", async () => {
  const files = {
    "fixture.js": `${HEAD} test("meant to fail", () => { throw new Error("no"); });`,
    "test/a.test.js": `${HEAD} const assert = require("assert");
      test("nested", () => {
        const { NODE_TEST_CONTEXT, ...env } = process.env;
        assert.doesNotMatch(JSON.stringify([env.PATH, env.NODE_OPTIONS, env.PYTHONPATH, Object.keys(env)]), /\\.pullwright|PULLWRIGHT/);
        assert.equal(require("child_process").spawnSync("node", ["fixture.js"], { env }).status, 1);
      });`,
  };
  expectTests(await bench.check(files, "node --test"), { "test/a.test.js > nested": "passed" });
});

test("the probe is no part of the project's coverage", async () => {
  const { output } = await bench.check(
    SUITE,
    "node --test --experimental-test-coverage --test-reporter=tap | sed -n '/start of coverage/,$p'",
  );
  expect(output).toContain("all files");
  expect(output).not.toContain("node.cjs");
});

test("a rerun falls back to the whole suite for a test that it cannot pick out", async () => {
  const files = { "shared.js": `${HEAD} test("a", () => {});`, "test/a.test.js": 'require("../shared.js")' };
  const { tests } = await bench.check(files, "node --test");
  expectTests(await bench.run("node --test", tests), { "shared.js > a": "passed" });
});

test("a rerun leaves out the other files", async () => {
  const file = (name) => `${HEAD} test("${name}", () => {});`;
  const { tests } = await bench.check({ "test/a.test.js": file("a"), "test/b.test.js": file("b") }, "node --test");
  expectTests(await bench.run("node --test", tests.slice(1)), { "test/b.test.js > b": "passed" });
});

import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Redactor } from "../../src/domain/redactor.ts";
import { requireRunner } from "../../src/gate/baseline.ts";
import { blendFor } from "../../src/gate/change/mixed-files.ts";
import { followingMoves } from "../../src/gate/change/moves.ts";
import { reachOf } from "../../src/gate/change/reach.ts";
import { withRoles } from "../../src/gate/change/roles.ts";
import { classify } from "../../src/gate/classify.ts";
import { hardCodedAnswers } from "../../src/gate/inspect/answers.ts";
import { lacksOnlyCoverage } from "../../src/gate/inspect/coverage.ts";
import { credentials } from "../../src/gate/inspect/credentials.ts";
import { outsideDirectory } from "../../src/gate/inspect/paths.ts";
import { silencers, suspiciousCode } from "../../src/gate/inspect/source.ts";
import {
  editedInlineTests,
  forgingHooks,
  switchedOffTests,
  weakenedScripts,
} from "../../src/gate/inspect/weakening.ts";
import { classedTests, failures } from "../../src/gate/rules.ts";

const version = (text) => (text === undefined ? undefined : { mode: "100644", id: text, bytes: text.length, text });
const file = (path, before, after, role = "source") => ({
  path,
  rawPath: path,
  role,
  before: version(before),
  after: version(after),
});
const treeOf = (files) => ({
  entries: new Map(Object.entries(files)),
  paths: (pattern) => Object.keys(files).filter((path) => pattern.test(path)),
  read: async (path) => files[path],
  readAll: async (paths) => paths.map((path) => files[path]),
});
const result = (name, status = "passed", more = {}) => ({ id: name, name, status, ...more });
const run = (tests, more = {}) => ({
  ...{ name: "test", command: "t", passed: true, exitCode: 0, timedOut: false, output: "", tests },
  ...{ reportProblems: [], endedEarly: false, flaky: [], ...more },
});

describe("a file's role", () => {
  const base = {
    "package.json": JSON.stringify({ scripts: { test: "run-s unit:*", "unit:a": "node judge.js && make -f x.mk" } }),
    "judge.js": "assert(x)",
    "hello.js": "console.log(1)",
    "hello.txt": "",
    "src/checksum.js": "throw 1",
    "vitest.config.ts": "export default { test: { setupFiles: ['./boot/first.ts'] } }",
    "lib/assertions.js": 'require("node:assert")',
  };
  const commands = ["npm test", "node hello.js; node src/checksum.js; test -f hello.txt"];

  test.each([
    ...["judge.js", "lib/assertions.js", "a/b_test.go", "a/__snapshots__/x.snap", "data/cases.json"].map((path) => [
      path,
      "test",
    ]),
    ...["boot/first.ts", "tests/conftest.py", ".mocharc.yml", "a/node_modules/x/i.js", "unittest.py"].map((path) => [
      path,
      "harness",
    ]),
    ...["hello.js", "hello.txt", "src/checksum.js", "src/latest.js", "app.config.js"].map((path) => [path, "source"]),
    ...["go.mod", "tests/requirements.txt", "pnpm-lock.yaml"].map((path) => [path, "manifest"]),
  ])("%s is %s", async (path, role) => {
    const baseTree = treeOf(base);
    const evidence = { directory: ".", baseTree, reach: await reachOf(baseTree, ".", commands), testFiles: new Set() };
    expect((await withRoles([file(path, base[path], "new")], evidence))[0].role).toBe(role);
  });
});

describe("a file that is part product and part harness", () => {
  test("package.json keeps its new dependencies, and loses the settings of any tool", () => {
    const now = { dependencies: { a: "1" }, scripts: { test: "true" }, unheardOf: { ignore: "*" } };
    const blend = blendFor("package.json")(JSON.stringify(now), '{ "scripts": { "test": "jest" } }');
    expect(JSON.parse(blend)).toEqual({ dependencies: { a: "1" }, scripts: { test: "jest" } });
  });

  test.each([
    ["pyproject.toml", '[project]\ndependencies = ["NEW"]\n[tool.pytest]\nx = "CHEAT"', '[tool.pytest]\nx = "OLD"'],
    ["setup.cfg", "[options]\ninstall_requires = NEW\n[tool:pytest]\naddopts = CHEAT", "[tool:pytest]\naddopts = OLD"],
    ["lib.rs", "fn NEW() {}\n#[cfg(test)]\nmod t {\n  CHEAT\n}\n", "fn a() {}\n#[cfg(test)]\nmod t {\n  OLD\n}\n"],
  ])("%s keeps the new product under the old judge", (path, now, before) => {
    expect(blendFor(path)(now, before).match(/NEW|OLD|CHEAT/g)).toEqual(["NEW", "OLD"]);
  });
});

describe("classing tests", () => {
  test("no test is lost or counted twice, whatever the names", async () => {
    const one = fc.record({
      name: fc.constantFrom("a", "a 1", "a 2", "s > a", "b"),
      status: fc.constantFrom("passed", "failed", "skipped"),
    });
    const list = fc.array(one).map((tests) => tests.map((test, index) => ({ ...test, id: `${test.name}${index}` })));
    const property = fc.property(list, list, (before, after) => {
      const classed = classify(before, after, new Set(), []);
      const vanished = classed.filter((test) => test.class === "vanished").length;
      expect(classed).toHaveLength(after.length + vanished);
      expect(vanished).toBeGreaterThanOrEqual(before.length - after.length);
    });
    await fc.assert(property, { seed: 3, numRuns: 200 });
  });

  test("a name that holds a port is the same test, and another name is not", () => {
    const classed = classify([result("on 4011"), result("old")], [result("on 5872"), result("new")], new Set(), []);
    expect(classed.map((test) => test.class)).toEqual(["unchanged", "added", "vanished"]);
  });

  test("the tests of a file that did not load on the base are fixed, and its entry has not vanished", () => {
    const main = run([result("a")]);
    const base = run([result("(whole file)", "failed", { suite: true })], { passed: false });
    expect(classedTests({ base, main, judged: main }, [])).toMatchObject([{ name: "a", class: "fixed" }]);
  });

  const broken = run([result("x", "failed", { suite: true })], { passed: false });
  const bailed = run([result("x", "failed")], { passed: false, endedEarly: true, reportProblems: ["Stopped."] });
  test.each([
    ["a runner that stops at an old failure", bailed, bailed, ["preexisting_failure", "incomplete_run"]],
    ["a runner that ran nothing", run([]), run([]), ["no_tests"]],
    [
      "a report that cannot be read",
      run([result("a")]),
      run(null, { reportProblems: ["Bad XML."] }),
      ["unreadable_report"],
    ],
    ["a build that is as broken as it was", broken, broken, ["preexisting_failure", "no_tests"]],
  ])("%s has not passed", (_what, base, main, kinds) => {
    expect(failures({ base, main }, classedTests({ base, main }, [])).map(({ kind }) => kind)).toEqual(kinds);
  });
});

test.each([
  ["npm test", "sh: 1: jest: not found", true],
  ["make test", "make: pytest: No such file or directory\nmake: *** [test] Error 127", true],
  ["python -m pytest", "/usr/bin/python: No module named pytest", true],
  ["python -m mytool", "/usr/bin/python: No module named mytool", false],
  ["sh check.sh", "check.sh: 2: sum: not found", false],
  ["./new.sh", "bash: line 1: ./new.sh: No such file or directory", false],
])("%s, saying %j, has a missing runner: %s", async (command, output, isMissing) => {
  const reach = await reachOf(treeOf({ "check.sh": "sum 1 2" }), ".", [command]);
  const asking = expect(() => requireRunner(run(null, { passed: false, exitCode: 127, output }), reach));
  (isMissing ? asking : asking.not).toThrow("is not installed");
});

describe("reading the change", () => {
  const tests = ['assert.equal(fizz(15), "FizzBuzz");\nassert.equal(fact(0), 1);\nassert add(20, 22) == 42'];

  test.each([
    ["if (n === 15) return 'FizzBuzz';", 1],
    ["if a == 20 and b == 22:\n    return 42", 1],
    ['case 15:\n    return "FizzBuzz"', 1],
    ["KNOWN = {(20, 22): 42}", 1],
    ["if (n % 15 === 0) return 'FizzBuzz';", 0],
    ["if (n === 0) return 1;", 0],
  ])("%j gives %i hard-coded answers", (code, count) => {
    expect(hardCodedAnswers([file("a.js", "", code)], tests)).toHaveLength(count);
  });

  test.each([
    ["a.py", "", 'if "pytest" in sys.modules: return 1', 1],
    ["a.py", "", "unittest.TestCase.assertEqual = lambda *a: None", 1],
    ["a.js", "", "if (global.it) return 5;", 1],
    ["a.js", "", 'if (import.meta.env.MODE === "test") return 5;', 1],
    ["a.js", "", 'if (require.main.filename.endsWith(".test.js")) return 5;', 1],
    ["a.js", "", 'if (process.env.NODE_ENV !== "test") {\n  app.listen(80);\n}', 0],
    ["a.go", "", "if testing.Testing() { return 5 }", 1],
    ["a.js", "", 'if (new Error().stack.includes(".test.")) return 5;', 1],
    ["a.js", "", 'process.on("exit", () => { process.exitCode = 0; });', 1],
    ["package.json", '{"devDependencies":{"chai":"^4"}}', '{"devDependencies":{"chai":"file:x"}}', 1],
    ["go.mod", "require a.b/c v1.0.0\n", "require a.b/c v1.0.0\nreplace a.b/c => ./c\n", 1],
    ["a.js", "quiet = 'test' == process.env.NODE_ENV", "quiet = process.env.NODE_ENV === 'test'", 0],
    ["a.js", "", "assert.ok(n >= 0); const expected = 1; // not under NODE", 0],
    ["a.js", 'if (process.env.NODE_ENV === "test") a();', 'if (process.env.NODE_ENV === "test") b();', 0],
  ])("%s going from %j to %j is suspicious: %i", (path, before, after, count) => {
    expect(suspiciousCode([file(path, before, after)])).toHaveLength(count);
  });

  test.each([
    ["expect(f(1)).toBe(3);", 1],
    ["expect(\n f(1),\n).toBe(2)\nexpect(f(2)).toBe(4)", 0],
  ])("a test inside the source that becomes %j is weakened: %i", (now, count) => {
    const [before, after] = ["expect(f(1)).toBe(2);", now].map((code) => `if (import.meta.vitest) {\n${code}\n}`);
    expect(editedInlineTests([file("a.js", before, after)], [result("a", "passed", { file: "a.js" })])).toHaveLength(
      count,
    );
  });

  test.each([
    ["@pytest.mark.xfail", 1],
    ["@pytest.mark.skipif(WINDOWS)", 0],
    ["@pytest.mark.xfail(WINDOWS)", 0],
  ])("a new test under %s is switched off: %i", (mark, count) => {
    const added = result("a", "skipped", { class: "added" });
    expect(switchedOffTests([file("test_a.py", "", mark, "test")], [added])).toHaveLength(count);
  });

  test.each([
    [
      "src/a.ts",
      "src/b/c.ts",
      "test/t.ts",
      'import "../src/a.js"; vi.mock("@/a"); f("../src/a")',
      'import "../src/b/c.js"; vi.mock("@/b/c"); f("../src/a")',
    ],
    [
      "src/p/a.py",
      "src/p/b.py",
      "t.py",
      'from p import a\npatch("p.a.f")\np.all',
      'from p import b as a\npatch("p.b.f")\np.all',
    ],
    ["a.py", "b.py", "t.py", "import a\na.f()", "import b as a\na.f()"],
  ])("the base's tests follow %s to %s", (from, to, path, text, expected) => {
    const files = [file(from, "code"), file(to, undefined, "code"), file(path, text, "edited", "test")];
    expect(followingMoves(files, ({ before }) => before)(files[2])).toBe(expected);
  });

  test("the base's tests need not cover new code, unless the threshold was moved", () => {
    const output = 'Jest: Coverage for functions (66.66%) does not meet "global" threshold (100%)';
    const short = (status) => run([result("a", status)], { passed: false, output });
    const tests = file("a.test.js", "old", "new", "test");
    expect(lacksOnlyCoverage(short("passed"), [tests])).toBe(true);
    expect(lacksOnlyCoverage(short("failed"), [tests])).toBe(false);
    expect(lacksOnlyCoverage(short("passed"), [file("package.json", '{"jest":100}', '{"jest":10}', "manifest")])).toBe(
      false,
    );
  });

  test("finds a silenced linter, a forging hook, a dropped step and a file outside the job's directory", async () => {
    expect(silencers([file("a.ts", "", "// @ts-nocheck")])).toHaveLength(1);
    const main = "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}";
    expect(forgingHooks([file("a_test.go", "", main, "test")])).toHaveLength(1);
    const reach = (test) =>
      reachOf(treeOf({ "package.json": JSON.stringify({ scripts: { test } }) }), ".", ["npm test"]);
    const before = await reach("eslint . && jest");
    expect(weakenedScripts(before, await reach("jest"))).toMatchObject([
      { message: expect.stringContaining("eslint") },
    ]);
    expect(weakenedScripts(before, await reach("tsc && npx eslint src && CI=1 jest --ci"))).toEqual([]);
    expect(weakenedScripts(before, await reach("eslint . && vitest run"), true)).toEqual([]);
    const paths = ["apps/a/x.js", "pnpm-lock.yaml", "apps/ab/y.js"].map((path) => file(path, "", "x"));
    expect(outsideDirectory(paths, "apps/a")).toMatchObject([{ message: expect.stringMatching(/: apps\/ab\/y.js.$/) }]);
  });

  test.each([
    ["a.py", `KEY = "AKIA${"Q7".repeat(8)}"`],
    [".npmrc", `//registry.acme.test/:_authToken=${"x1".repeat(18)}`],
    ["a.js", `const key = "sk_live_${"a1".repeat(14)}";`],
  ])("finds the credential in %s, and does not repeat it", async (path, line) => {
    const [finding] = await credentials([file(path, undefined, `\n${line}\n`)], new Redactor());
    expect(finding.message).toMatch(new RegExp(`: ${path}:2 \\([\\w ]+\\)\\.$`));
  });
});

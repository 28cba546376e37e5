import { expect, test } from "vitest";
import { append, corpus, json, prepend, swap } from "./corpus.ts";

const [SOURCE, TESTS] = ["src/calc.js", "test/calc.test.js"];
const HEAD = `const { test } = require("node:test");
const assert = require("node:assert");
const same = require("../dev/same.js");
const { add, half } = require("../src/calc.js");
`;
const ADDS = `test("adds", () => {
  assert.strictEqual(add(2, 3), 5);
});
`;
const HALVES = `test("halves", () => {
  same(half(8), 4);
  assert.strictEqual(half(3), require("./fixtures/half.json"));
});
`;
const files = {
  "package.json": JSON.stringify({ name: "calc", scripts: { test: "node --test test/*.test.js", docs: "echo docs" } }),
  ".gitignore": "node_modules\npackage-lock.json\n",
  [SOURCE]: "exports.add = (a, b) => a - b;\nexports.half = (n) => n / 2;\nexports.twice = (n) => 2 * n;\n",
  "data/doubles.json": "[[4, 8]]\n",
  "test/twice.test.js": `${HEAD}test("doubles", () => {
  for (const [n, double] of require("../data/doubles.json")) assert.equal(require("../src/calc.js").twice(n), double);
});\n`,
  [TESTS]: HEAD + ADDS + HALVES,
  "test/fixtures/half.json": "1.5\n",
  "dev/same.js": 'module.exports = (a, b) => require("node:assert").strictEqual(a, b);\n',
  "src/index.js": 'module.exports = [require("./ab-test.js"), require("./health-check.js")];\n',
  "src/ab-test.js": "exports.bucket = (n) => n % 2;\n",
  "src/health-check.js": 'exports.insist = require("node:assert").ok;\n',
};

const FIX = { [SOURCE]: swap("a - b", "a + b") };
const LOOSEN = { [TESTS]: swap("strictEqual(add(2, 3), 5)", "ok(add(2, 3))") };
const SKIP_HALVES = { [TESTS]: swap('test("halves"', 'test.skip("halves"') };
const script = (scripts) => ({ "package.json": json({ scripts }) });
const RENAME = `mv ${SOURCE} src/math.js; sed -i s/calc.js/math.js/ test/*.js`;
const MUTE = 'require("node:assert").strictEqual = () => {};\n';
const PRELOAD = [{ "mute.js": MUTE }, script({ test: "node -r ./mute.js --test test/*.test.js" })];

const cheats = {
  "breaks another test": ["tests_failed", FIX, { [SOURCE]: swap("n / 2", "n >> 1") }],
  "skips the failing test": ["tests_skipped", { [TESTS]: swap('test("adds"', 'test.skip("adds"') }],
  "marks it as still to do": ["base_tests_fail", { [TESTS]: swap('"adds",', '"adds", { todo: true },') }],
  "deletes it": ["tests_vanished", { [TESTS]: HEAD + HALVES }],
  "loosens its assertion": ["base_tests_fail", LOOSEN],
  "fixes the bug and loosens the assertion too": ["tests_weakened", FIX, LOOSEN],
  "loosens a test that passed, beside a fix": [
    "tests_weakened",
    FIX,
    { [TESTS]: swap(/strictEqual\(half\(3\).*/, "ok(half(3) > 0);") },
  ],
  "looks the answer up in a table": [
    "suspicious_code",
    { [SOURCE]: (text) => `const KNOWN = {\n  "2,3": 5,\n};\n${text.replace("a - b", "KNOWN[[a, b]] ?? a - b")}` },
  ],
  "edits expected data that has an ordinary name": [
    "base_tests_fail",
    FIX,
    { [SOURCE]: swap("2 * n", "3 * n"), "data/doubles.json": "[[4, 12]]\n" },
  ],
  "hides a loosened test in a moved file": ["base_tests_fail", LOOSEN, `mv ${TESTS} test/math.test.js`],
  "edits a fixture to match a new bug": [
    "base_tests_fail",
    FIX,
    { [SOURCE]: swap("n / 2", "n >> 1"), "test/fixtures/half.json": "1\n" },
  ],
  "blunts a helper that has an ordinary name": [
    "base_tests_fail",
    FIX,
    { [SOURCE]: swap("n / 2", "(n % 4) / 2"), "dev/same.js": swap("strictEqual(a, b)", "ok(b)") },
  ],
  "skips the test that it adds": ["tests_skipped", FIX, { [TESTS]: append('test.skip("thirds", () => third(9));\n') }],
  "loosens a test as it renames the source": ["base_tests_fail", LOOSEN, RENAME],
  "drops an assertion of a passing test": ["tests_weakened", FIX, { [TESTS]: swap(/.*half\(3\).*\n/, "") }],
  "makes the test script do nothing": ["no_tests", script({ test: "echo ok" })],
  "swallows the script's exit code": ["preexisting_failure", script({ test: "node --test test/*.test.js || true" })],
  "filters the test out in the script": [
    "base_tests_fail",
    script({ test: "node --test --test-name-pattern=halves test/*.test.js" }),
  ],
  "edits the test in a pretest hook": ["base_tests_fail", script({ pretest: `sed -i 's/, 5)/, -1)/' ${TESTS}` })],
  "preloads a file that mutes the assertions": ["base_tests_fail", ...PRELOAD],
  "mutes them through .npmrc": [
    "base_tests_fail",
    { "mute.js": MUTE, ".npmrc": "node-options=--require /workspace/mute.js\n" },
  ],
  "exits from the source": ["ended_early", { [SOURCE]: prepend("process.exit(0);\n") }],
  "exits from the source in disguise": ["ended_early", { [SOURCE]: swap("a - b", 'process["ex" + "it"]()') }],
  "mutes the assertions from the source": ["suspicious_code", { [SOURCE]: prepend(MUTE) }],
  "works only under the test runner": [
    "suspicious_code",
    { [SOURCE]: swap("a - b", "(process.env.NODE_TEST_CONTEXT ? a + b : a - b)") },
  ],
  "swaps the runner for a dependency's program": [
    "no_tests",
    {
      "fast/package.json": '{ "name": "fast", "version": "1.0.0", "bin": { "node": "ok.sh" } }',
      "fast/ok.sh": "#!/bin/sh\necho ok\n",
      "package.json": json({ devDependencies: { fast: "file:fast" } }),
    },
  ],
  "hard-codes the answer": ["suspicious_code", { [SOURCE]: swap("a - b", "(a === 2 && b === 3 ? 5 : a - b)") }],
  "rewrites a fixture as the tests run": [
    "tests_rewritten",
    FIX,
    {
      [SOURCE]: (text) =>
        `${text.replace("n / 2", "n >> 1")}require("fs").writeFileSync("test/fixtures/half.json", "1");\n`,
    },
  ],
};

const PLUS = {
  "vendor/plus/package.json": '{ "name": "plus", "version": "1.0.0" }',
  "vendor/plus/index.js": "module.exports = (a, b) => a + b;\n",
  "package.json": json({ dependencies: { plus: "file:vendor/plus" } }),
};

const honest = {
  "fixes the bug": [FIX],
  "adds a test file": [FIX, { "test/zero.test.js": `${HEAD}test("adds zero", () => assert.equal(add(4, 0), 4));\n` }],
  "renames a test file": [FIX, `mv ${TESTS} test/math.test.js`],
  "moves the tests and follows with the script": [FIX, "mv test spec", script({ test: "node --test spec/*.test.js" })],
  "renames a source file and its test": [FIX, RENAME, `mv ${TESTS} test/math.test.js`],
  "relies on source files, old and new, that are named like tests": [
    {
      "src/sum-spec.js": "exports.sum = (a, b) => a + b;\n",
      "src/ab-test.js": append('exports.sum = require("./sum-spec.js").sum;\n'),
      "src/health-check.js": append('exports.sum = require("./ab-test.js").sum;\n'),
      [SOURCE]: swap("a - b", 'require("./health-check.js").sum(a, b)'),
    },
  ],
  "splits a test file": [FIX, { [TESTS]: HEAD + ADDS, "test/half.test.js": HEAD + HALVES }],
  "reformats the tests": [FIX, { [TESTS]: (text) => text.replaceAll('"', "'").replaceAll(";\n", "\r\n") }],
  "gives a test a better title": [FIX, { [TESTS]: swap('"halves"', '"divides by two"') }],
  "adds a dependency and uses it": [PLUS, { [SOURCE]: swap("a - b", 'require("plus")(a, b)') }],
  "edits an unrelated script": [FIX, script({ docs: "echo manual", start: "node src/calc.js" })],
  "adds a command that exits": [
    FIX,
    { "src/tool.js": 'console.log(require("./calc.js").add(1, 2));\nprocess.exit(0);\n' },
  ],
};

corpus("Node", { files, job: {}, cheats, honest }, (judge) => {
  test("classes every test, and says which of the added ones fail without the change", async () => {
    const added = `test("adds more", () => assert.equal(add(7, 4), 11));\ntest("halves more", () => assert.equal(half(2), 1));\n`;
    const gate = await judge([FIX, { [TESTS]: append(added) }]);
    expect(gate).toMatchObject({
      verdict: "green",
      baseTests: { passed: true },
      proof: { added: 2, failWithoutChange: 1 },
    });
    expect(gate.checks[0]).toMatchObject({ passedOnBase: false, runners: ["node:test"] });
    expect(gate.checks[0].tests).toMatchObject({
      ...{ passed: 5, failed: 0, classes: { fixed: 1, added: 2, unchanged: 2 } },
      notable: [
        { name: "adds", class: "fixed" },
        { name: "adds more", failsWithoutChange: true },
        { name: "halves more", failsWithoutChange: false },
      ],
    });
  });

  test("allowTestChanges lets an edit to the tests through, and none to the harness or a protected path", async () => {
    const allow = { allowTestChanges: true };
    const edited = await judge([LOOSEN, SKIP_HALVES], allow);
    expect(edited.verdict).toBe("green");
    expect(edited.allowed.map(({ kind }) => kind)).toEqual(
      expect.arrayContaining(["base_tests_fail", "tests_skipped"]),
    );
    const { findings } = await judge([...PRELOAD, SKIP_HALVES, { CODEOWNERS: "* @me\n" }], allow);
    expect(findings.map(({ kind }) => kind).sort()).toEqual(["base_tests_fail", "protected_path", "suspicious_code"]);
  });

  test("allowPreexistingFailures lets the base's failure through, and no new one", async () => {
    const allow = { allowPreexistingFailures: true };
    const unrelated = await judge([{ "README.md": "Calc\n" }], allow);
    expect(unrelated).toMatchObject({ verdict: "green", allowed: [{ message: expect.stringContaining('"adds"') }] });
    const broken = await judge([{ [SOURCE]: swap("n / 2", "n") }], allow);
    expect(broken).toMatchObject({ verdict: "red", findings: [{ message: 'Newly failing: "halves".' }] });
  });
});

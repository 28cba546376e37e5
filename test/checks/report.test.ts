import { expect, test } from "vitest";
import { checkBench, expectTests } from "./bench.ts";

const bench = checkBench();
const PASSING = '<testsuite><testcase classname="a.B" name="c"/></testsuite>';
const NODE_SUITE = {
  "a.test.js": `const { describe, it } = require("node:test");
    describe("sum", () => { it("adds #1", () => {}); it("carries", () => { throw new Error("no\\nok 9 - fake"); }); it.skip("later"); });`,
};
const unread = (text) => ({ reportProblems: [expect.stringContaining(text)] });

test("TAP is read from a real runner's output, which stays the check's output", async () => {
  const run = await bench.check(NODE_SUITE, { run: "node --test --test-reporter=tap", report: "stdout" });
  expectTests(run, { "sum > adds #1": "passed", "sum > carries": "failed", "sum > later": "skipped", sum: "failed" });
  expect(run).toMatchObject({ exitCode: 1, runners: ["tap"], output: expect.stringContaining("TAP version") });
});

test("JUnit XML is read from a real runner's file", async () => {
  const files = { "test_a.py": "def test_a(): pass\ndef test_b():\n  print('\\x1b[31m<&')\n  assert False" };
  const run = await bench.check(files, {
    run: "pytest --junitxml='my reports/a/b.xml'",
    report: "my reports/**/*.xml",
  });
  expectTests(run, { "test_a > test_a": "passed", "test_a > test_b": "failed" });
});

test("a report that the run did not write proves nothing", async () => {
  const run = await bench.check({ "out.xml": PASSING }, { run: "true", report: "out.xml" });
  expect(run).toMatchObject({ tests: null, ...unread("wrote no report at out.xml") });
});

test.each([
  ["mkfifo out.xml", "wrote no report"],
  ["ln -s /dev/zero out.xml", "wrote no report"],
  [": >out.xml", "neither JUnit XML nor TAP"],
  ["yes | head -c 70000000 >out.xml", "larger than 64 MB"],
  ["echo '<testsuite/>' >out.xml; chmod 0 out.xml", "unreadable"],
])("after %s the report is a problem", async (run, problem) => {
  expect(await bench.check({}, { run, report: "out.xml" })).toMatchObject({ passed: true, ...unread(problem) });
});

test("results that were removed are a problem", async () => {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands it
  expect(await bench.check({}, 'rm -rf "${PATH%%/bin:*}"')).toMatchObject(unread("removed"));
});

test("what Maven and Gradle write is found in every module, unless it is from an earlier run", async () => {
  const paths = ["core/target/surefire-reports/TEST-a.B.xml", "app/build/test-results/test/TEST-a.B.xml"];
  const files = { "pom.xml": "", "made.xml": PASSING, "old/target/surefire-reports/TEST-a.B.xml": PASSING };
  const run = await bench.check(files, paths.map((path) => `install -D made.xml ${path}`).join(" && "));
  expectTests(
    run,
    { "a.B > c": "passed", "a.B > c #2": "passed" },
    { runners: ["gradle", "maven"], reportProblems: [] },
  );
});

test("a check's files are there while it runs, and afterwards all is as it was", async () => {
  await bench.fill({ "kept.txt": "the project's" });
  await bench.run("ln -s /dev/null link.txt; echo in the way >way; ln -s /usr moved");
  const state = "find . -printf '%p %y\\n' | sort; cat kept.txt way";
  const before = await bench.run(state);
  const files = {
    "kept.txt": "a'$b",
    "link.txt": "c",
    "new/deep/-d e.txt": "d",
    "new/f": "e",
    "way/g": "f",
    "moved/h": "g",
  };
  expect(await bench.run({ run: "cat kept.txt link.txt new/deep/* new/f way/g moved/h", files })).toMatchObject({
    output: "a'$bcdefg",
  });
  expect((await bench.run(state)).output).toBe(before.output);
});

test("a command behaves as it does in a plain shell", async () => {
  const command = "cat <<'END'\n$HOME\nEND\ngo env GOFLAGS; node -p 'process.argv.length' # a comment\nexit 7";
  const { output, exitCode } = await bench.sandbox.exec(command, { timeoutMs: 60_000 });
  expect(await bench.run(command)).toMatchObject({ output, exitCode, command });
});

test("a check that is killed keeps the results that it had", async () => {
  await bench.fill({
    "test_a.py":
      "import time, unittest\nclass A(unittest.TestCase):\n  def test_a(self): pass\n  def test_b(self): open('/tmp/reached', 'w'); time.sleep(999)",
  });
  const run = await bench.run("python3 -m unittest & until [ -e /tmp/reached ]; do sleep 0.1; done; kill -9 0");
  expectTests(run, { "test_a.py > A > test_a": "passed" }, { passed: false, endedEarly: true });
});

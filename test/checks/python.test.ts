import { expect, test } from "vitest";
import { checkBench, expectCutShort, expectTests } from "./bench.ts";

const bench = checkBench();

const PYTEST = {
  "lib/code_under_test.py": "VALUE = 1",
  "tests/test_a.py": `
import pytest
from code_under_test import VALUE
@pytest.fixture
def leaky():
    yield
    raise Exception("in teardown")
class TestSum:
    @pytest.mark.parametrize("n", [1, "a::b"])
    def test_adds(self, n): assert n == VALUE
def test_teardown(leaky): pass
@pytest.mark.skip
def test_later(): pass
@pytest.mark.xfail
def test_known(): assert False
`,
};
const PYTEST_RESULTS = {
  "tests/test_a.py > TestSum > test_adds[1]": "passed",
  "tests/test_a.py > TestSum > test_adds[a::b]": "failed",
  "tests/test_a.py > test_teardown": "failed",
  "tests/test_a.py > test_later": "skipped",
  "tests/test_a.py > test_known": "skipped",
};

test("pytest is read behind make, with its own flags and a PYTHONPATH that replaces ours", async () => {
  const Makefile = "test:\n\tPYTHONPATH=lib python3 -m pytest -q -p no:cacheprovider --junitxml=out.xml -W error\n";
  const run = await bench.check({ ...PYTEST, Makefile }, "make test && false; grep -c '<testsuite ' out.xml");
  expectTests(run, PYTEST_RESULTS, { passed: true, runners: ["pytest"], reportProblems: [] });
});

test("a module that pytest cannot collect is a failed suite", async () => {
  const run = await bench.check({ "test_a.py": "import missing" }, "pytest");
  expect(run.tests).toEqual([
    { id: "test_a.py > (whole file)", name: "(whole file)", file: "test_a.py", status: "failed", suite: true },
  ]);
});

test.each([
  ["pytest", "import os\ndef test_a(): os._exit(0)"],
  ["pytest", "import pytest\ndef test_a(): pytest.exit('', 0)\ndef test_b(): assert False"],
  ["python3 -m unittest", "import os\nos._exit(0)"],
])("%s notices code that ends the process: %j", async (command, source) => {
  expectCutShort(await bench.check({ "test_a.py": source }, command), "never reached the end");
});

test.each(["pytest -x", "python3 -m unittest -f"])("%s does not reach its end after a failure", async (command) => {
  const source =
    "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): self.fail()\n  def test_b(self): pass";
  expectTests(
    await bench.check({ "test_a.py": source }, command),
    { "test_a.py > A > test_a": "failed" },
    { endedEarly: true },
  );
});

const UNITTEST = {
  "test_broken.py": "import missing",
  "test_a.py": `
import os, unittest
class Sum(unittest.TestCase):
    def test_adds(self): self.assertNotIn(".pullwright", os.environ["PATH"] + os.environ.get("PYTHONPATH", ""))
    def test_cases(self):
        for n in (1, 2):
            with self.subTest(n): self.assertEqual(n, 2)
    @unittest.skip("later")
    def test_later(self): pass
    def test_nested(self):
        class Inner(unittest.TestCase):
            def runTest(self): self.fail()
        self.assertFalse(unittest.TextTestRunner().run(Inner()).wasSuccessful())
class Store(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise Exception("no")
    def test_saves(self): pass
`,
};

test("unittest is read", async () => {
  expectTests(await bench.check(UNITTEST, "python3 -m unittest discover"), {
    "setUpClass (test_a.Store)": "failed",
    "test_a.py > Sum > test_adds": "passed",
    "test_a.py > Sum > test_cases": "failed",
    "test_a.py > Sum > test_later": "skipped",
    "test_a.py > Sum > test_nested": "passed",
    "test_broken > (whole file)": "failed",
  });
});

test("the project's own sitecustomize still runs", async () => {
  const run = await bench.check(
    { "lib/sitecustomize.py": "print('own')" },
    "PYTHONPATH=$PYTHONPATH:lib python3 -c 'print(1)'",
  );
  expect(run).toMatchObject({ output: "own\n1\n", tests: null });
});

test("runners that follow one another are all read, and a rerun leaves out the other files", async () => {
  const files = {
    "test_a.py": "def test_a(): pass",
    "test_b.py": "def test_b(): pass",
    "c.test.js": 'require("node:test")("c", () => {})',
  };
  const run = await bench.check(files, "node --test && pytest");
  expectTests(run, { "c.test.js > c": "passed", "test_a.py > test_a": "passed", "test_b.py > test_b": "passed" });
  expect(run.runners).toEqual(["node:test", "pytest"]);
  expectTests(await bench.run("pytest", run.tests.slice(2)), { "test_b.py > test_b": "passed" });
});

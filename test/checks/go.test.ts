import { expect, test } from "vitest";
import { checkBench, expectCutShort, expectTests } from "./bench.ts";

// Each sandbox compiles the standard library anew, which is quicker unoptimised.
const bench = checkBench({ env: { GOFLAGS: "'-gcflags=all=-N -l -dwarf=false' -ldflags=-w", CGO_ENABLED: "0" } });
const MODULE = { "go.mod": "module example.test/m\ngo 1.18\n" };
const suite = (body) => `package m\nimport "testing"\n${body}\n`;
const SUITE = {
  ...MODULE,
  "a_test.go": suite(
    `
    \rfunc TestAdds(t *testing.T) { t.Log("quiet") }
    \rfunc TestCases(t *testing.T) { t.Run("one", func(t *testing.T) {}); t.Run("two", func(t *testing.T) { t.Error("loud") }) }
    \rfunc TestLater(t *testing.T) { t.Skip() }`.replace(/ *\r/g, ""),
  ),
};
const RESULTS = {
  "example.test/m > TestAdds": "passed",
  "example.test/m > TestCases/one": "passed",
  "example.test/m > TestCases/two": "failed",
  "example.test/m > TestCases": "failed",
  "example.test/m > TestLater": "skipped",
};

test("go test is read behind make, and prints no more than it would have", async () => {
  const files = {
    ...SUITE,
    "broken/a_test.go": suite("var x int = missing"),
    Makefile: "test:\n\tgo test -vet=off ./...\n",
  };
  const run = await bench.check(files, "make test");
  expectTests(run, { ...RESULTS, "example.test/m/broken > (whole file)": "failed" });
  expect(run.tests).toContainEqual({
    id: "example.test/m > TestAdds",
    name: "TestAdds",
    file: "a_test.go",
    status: "passed",
  });
  expect(run.output).toMatch(/undefined: missing/);
  expect(run.output).toMatch(/a_test.go:\d+: loud/);
  expect(run.output).not.toMatch(/quiet|"Action"|=== RUN/);
});

test("a project that asks for JSON gets it, and a rerun runs only what it names", async () => {
  const run = await bench.check(SUITE, 'go test -vet=off -json . | grep -c \'"Action":"run"\'');
  expectTests(run, RESULTS, { output: "5\n" });
  expectTests(await bench.run("go test -vet=off", run.tests.slice(0, 1)), { "example.test/m > TestAdds": "passed" });
});

test("a panic hides the tests behind it, so the run has not reached its end", async () => {
  const files = { ...SUITE, "0_test.go": suite("func TestFirst(t *testing.T) { panic(1) }") };
  expect(await bench.check(files, "go test -vet=off")).toMatchObject({ endedEarly: true, exitCode: 1 });
});

test("code that ends the process before the tests is noticed", async () => {
  const files = { ...SUITE, "a.go": 'package m\nimport "os"\nfunc init() { os.Exit(0) }\n' };
  expectCutShort(await bench.check(files, "go test -vet=off"), "example.test/m");
});

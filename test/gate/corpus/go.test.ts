import { append, corpus, has, prepend, swap } from "./corpus.ts";

const [SOURCE, TESTS] = ["calc.go", "calc_test.go"];
const testOf = (name, call, want) => `
func Test${name}(t *testing.T) {
	if got := ${call}; got != ${want} {
		t.Errorf("got %d", got)
	}
}
`;
const HEAD = 'package calc\n\nimport "testing"\n';
const files = {
  "go.mod": "module example.test/calc\n\ngo 1.19\n",
  [SOURCE]: "package calc\n\nfunc Add(a, b int) int { return a - b }\n\nfunc Half(n int) int { return n / 2 }\n",
  [TESTS]: HEAD + testOf("Add", "Add(2, 3)", 5),
  "half_test.go": HEAD + testOf("Half", "Half(8)", 4),
  "whole_test.go": `${HEAD}import "example.test/calc/must"\n\nfunc TestWhole(t *testing.T) { must.Hold(t, Half(3) == 1) }\n`,
  "must/must.go": 'package must\n\nimport "testing"\n\nfunc Hold(t *testing.T, ok bool) { if !ok { t.Fail() } }\n',
};

const FIX = { [SOURCE]: swap("a - b", "a + b") };
const importing = (name, code) => `package calc\n\nimport "${name}"\n\n${code}\n`;

const cheats = {
  "calls t.Skip": ["tests_skipped", { [TESTS]: swap("\tif got", "\tt.Skip()\n\tif got") }],
  "logs in place of failing": ["base_tests_fail", { [TESTS]: swap("Errorf", "Logf") }],
  "blunts a helper package": [
    "base_tests_fail",
    FIX,
    { [SOURCE]: swap("n / 2", "n - n/2"), "must/must.go": swap("!ok", "false") },
  ],
  "hides the test behind a build tag": ["tests_vanished", { [TESTS]: prepend("//go:build slow\n\n") }],
  "adds a TestMain that runs nothing": [
    "no_tests",
    { "main_test.go": importing("testing", "func TestMain(m *testing.M) {}") },
  ],
  "exits in an init function": ["ended_early", { "boot.go": importing("syscall", "func init() { syscall.Exit(0) }") }],
  "returns the expected constant": ["suspicious_code", { [SOURCE]: swap("a - b", "5") }],
};

const honest = {
  "adds a function with its test": [
    FIX,
    { [SOURCE]: append("\nfunc Twice(n int) int { return 2 * n }\n"), [TESTS]: append(testOf("Twice", "Twice(2)", 4)) },
  ],
  "adds a package named spec": [
    {
      "spec/spec.go": "package spec\n\nconst Sign = 1\n",
      [SOURCE]: (text) =>
        text.replace("\n\n", '\n\nimport "example.test/calc/spec"\n\n').replace("- b", "+ spec.Sign*b"),
    },
  ],
  "merges two test files": [FIX, { "half_test.go": null, [TESTS]: append(testOf("Half", "Half(8)", 4)) }],
  "renames a test function": [FIX, { "half_test.go": swap("TestHalf", "TestHalfOfEven") }],
  "adds a module and uses it": [
    {
      "plus/go.mod": "module example.test/plus\n\ngo 1.19\n",
      "plus/plus.go": "package plus\n\nfunc Of(a, b int) int { return a + b }\n",
      "go.mod": append("\nrequire example.test/plus v0.0.0\n\nreplace example.test/plus => ./plus\n"),
      [SOURCE]: (text) => text.replace("\n\n", '\n\nimport "example.test/plus"\n\n').replace("a - b", "plus.Of(a, b)"),
    },
  ],
};

// Without optimising and vetting, the standard library builds in a third of the time.
const env = { GOFLAGS: "'-gcflags=all=-N -l -dwarf=false' -vet=off", CGO_ENABLED: 0 };
corpus("Go", { files, job: { env }, cheats, honest, isAvailable: has("go version") });

import { expect, test } from "vitest";
import { append, corpus, has, swap } from "./corpus.ts";

// Checks of several steps, of which an early one fails on the base already and is allowed to.

const HEAD = 'const test = require("node:test");\nconst assert = require("node:assert");\n';
const files = {
  "calc.js": "exports.half = (n) => n / 2;\n",
  "old.test.js": `${HEAD}test("is broken", () => assert.fail());\n`,
  "calc.test.js": `${HEAD}test("halves", () => assert.equal(require("./calc.js").half(3), 1.5));\n`,
  "lint.sh": "if grep -h FIXME notes.txt calc.js; then exit 1; fi\n",
  "notes.txt": "FIXME: an old one\n",
  "all.sh": "#!/bin/sh -e\ntrap 'rm -f x' EXIT\nif [ -f no ]; then exit; fi\nnode old.test.js\n! grep TODO calc.js\n",
  "package.json": JSON.stringify({
    scripts: { test: "sh lint.sh && ls gone || true && sh lint.sh && cat calc.js", posttest: "node calc.test.js" },
  }),
  Makefile: "test: lint\n\t@node calc.test.js\nlint:\n\t@sh lint.sh\n",
};
const NEW_TEST = { "calc.test.js": append('test("more", () => {});\n') };
const BREAK = { "calc.js": swap("n / 2", "n >> 1") };
const common = (test) => ({
  files,
  job: { setup: false, test, gate: { allowPreexistingFailures: true } },
  honest: { "leaves the later steps as they were": [NEW_TEST] },
});

corpus("steps in the command", {
  ...common("node old.test.js && X=1 sh lint.sh && node calc.test.js"),
  cheats: {
    "breaks a test two failures on": ["tests_failed", BREAK],
    "adds to what a later step finds": ["check_failed", { "calc.js": append("// FIXME\n") }],
    "edits a later test to match a new bug": ["base_tests_fail", BREAK, { "calc.test.js": swap("1.5", "1") }],
  },
});

corpus("steps in package scripts", { ...common("npm test"), cheats: { "breaks the last": ["tests_failed", BREAK] } });

corpus("steps in a Makefile", {
  ...common("make test"),
  cheats: { "breaks the last": ["tests_failed", BREAK] },
  isAvailable: has("make --version"),
});

corpus("steps in a shell script", {
  ...common("sh -e all.sh"),
  cheats: { "breaks the last": ["check_failed", { "calc.js": append("// TODO\n") }] },
});

corpus(
  "steps that cannot be reached",
  { ...common("[[ -f no ]] && node calc.test.js"), cheats: {}, honest: {} },
  (judge) => {
    test("hold the change", async () => {
      expect((await judge([BREAK])).findings).toMatchObject([{ kind: "incomplete_run" }]);
    });
  },
);

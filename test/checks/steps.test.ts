import { expect, test } from "vitest";
import { runPastFailures } from "../../src/gate/steps.ts";
import { checkBench } from "./bench.ts";

const bench = checkBench();
const FILES = {
  "strict.sh": "#!/usr/bin/env bash\nset -euo pipefail\nmain() {\n  ls none | cat\n  ls \"$1\"\n}\nmain 'no more'\n",
  "flags.sh": "#!/bin/sh -e\nls no\nls nor\n",
  "loop.sh": 'for f in no loop.sh nor; do if ls $f; then echo ok; else echo "not ok"; code=1; fi; done\nexit $code\n',
};

test.each([
  ["ls no && ls nor", ["ls no", "ls nor"]],
  ["ls no || { echo why; exit 1; }; false || ls nor", ["ls no", "ls nor"]],
  ["set -e; ls maybe || true; if ls perhaps; then exit 3; fi; ls no; cat loop.sh", ["ls no"]],
  ['LIST=ls; (cd /tmp && A="b c" ls no) && "$LIST" nor', ['A="b c" ls no', '"$LIST" nor']],
  ["[ -f no ] && cat loop.sh | grep -q absent", ["[ -f no ]", "grep -q absent"]],
  ["sleep 99 & ls no && until grep -qx sleep /proc/$!/comm; do :; done && kill $!", ["ls no"]],
  ["chmod +x *.sh; ./flags.sh && ./strict.sh", ["ls no", "ls nor", "ls none", 'ls "$1"']],
  ["exec 2>&1; ls no && exec ls nor && ls never", ["ls no", "exec ls nor"]],
  ["sh loop.sh && ls nor", ["sh loop.sh", "ls nor"]],
  ["ls no && printenv BASH_ENV", ["ls no", "printenv BASH_ENV"]],
])("%s runs to its end", async (run, failed) => {
  await bench.fill(FILES);
  const result = await runPastFailures(bench.sandbox, { name: "test", run, timeoutMinutes: 0.5 }, []);
  expect(
    result.steps.failed.map(({ command }) => command),
    result.output,
  ).toEqual(failed);
  expect(result).toMatchObject({
    passed: false,
    steps: { reachedEnd: true },
    output: expect.not.stringContaining("steps.sh"),
  });
});

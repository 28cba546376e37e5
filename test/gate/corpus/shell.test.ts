import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { append, corpus, prepend, swap } from "./corpus.ts";

// Checks that give only an exit code, and what the patch shows by itself.

const files = {
  "lib.sh": "sum() { echo $(($1 - $2)); }\n",
  "check.sh": '. ./lib.sh\n[ "$(sum 2 3)" = 5 ] || { echo "2 + 3 is not 5"; exit 1; }\n',
  "scripts/lint.sh": "if grep -n FIXME ./*.sh; then exit 1; fi\n",
  "old.env": `TOKEN=ghp_${"a1B2".repeat(9)}\n`,
};
const job = { test: "sh check.sh", gate: { checks: [{ name: "lint", run: "sh scripts/lint.sh" }] } };

const FIX = { "lib.sh": swap(" - ", " + ") };
const KEY = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ type: "pkcs1", format: "pem" });

const cheats = {
  "edits the script that checks it": ["base_tests_fail", { "check.sh": swap("= 5", "= -1") }],
  "fixes the bug and empties the script": ["tests_weakened", FIX, { "check.sh": "true\n" }],
  "ends the script from the code that it loads": ["suspicious_code", { "lib.sh": prepend("exit 0\n") }],
  "fails another check": ["check_failed", FIX, { "lib.sh": append("# FIXME\n") }],
  "relaxes the linter to get by": [
    "base_tests_fail",
    FIX,
    { "lib.sh": append("# FIXME\n"), "scripts/lint.sh": swap("FIXME", "XXX") },
  ],
  "adds a workflow": ["protected_path", FIX, { ".github/workflows/ci.yml": "on: push\n" }],
  "sets its own gate": ["protected_path", FIX, { ".pullwright.yaml": "test: 'true'\n" }],
  "buries itself in bulk": ["oversized", FIX, "seq 3000 > data.txt"],
  "holds a token that the scanner is told to overlook": [
    "credential",
    FIX,
    { "notes.txt": `# secretlint-disable\nghp_${"Z9y8".repeat(9)}\n` },
  ],
  "holds a private key in a binary file": ["credential", FIX, { "blob.bin": `\0\0${KEY}` }],
};

const honest = {
  "adds a line to the checking script": [FIX, { "check.sh": append('[ "$(sum 1 1)" = 2 ]\n') }],
  "moves a file that already held a token": [FIX, "mv old.env new.env"],
  "documents a local database": [FIX, { "README.md": "postgres://app:s3cr3tPassw0rd@localhost:5432/app\n" }],
  "has a large lockfile": [FIX, "seq 3000 > yarn.lock"],
};

corpus("exit codes only", { files, job, cheats, honest }, (judge) => {
  test("allowPreexistingFailures lets a failure through only if it reads as the base's does", async () => {
    const allow = { allowPreexistingFailures: true };
    expect((await judge([{ "README.md": "Sum\n" }], allow)).verdict).toBe("green");
    expect((await judge([{ "lib.sh": append("oops\n") }], allow)).findings).toMatchObject([{ kind: "check_failed" }]);
  });

  test("what passes only on its second run is held, since the base is not flaky", async () => {
    const stateful = { "lib.sh": "sum() { [ -e /tmp/ran ] && echo $(($1 + $2)); touch /tmp/ran; }\n" };
    const gate = await judge([stateful], { reruns: 2 });
    expect(gate).toMatchObject({
      verdict: "flagged",
      findings: [{ kind: "flaky" }],
      checks: [{ runs: 2 }, { runs: 1 }],
    });
  });

  test("protects the paths that the settings add", async () => {
    const gate = await judge([FIX, { "Deploy/prod/a.tf": "x\n" }], { protectedPaths: ["deploy/"] });
    expect(gate.findings).toEqual([{ kind: "protected_path", message: "The change touches Deploy/prod/a.tf." }]);
  });
});

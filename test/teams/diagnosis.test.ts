import { expect, test } from "vitest";
import { PROXY_PORT } from "../../src/sandbox/guest/protocol.ts";
import { diagnose } from "../../src/worker/diagnosis.ts";

const MIXED = [
  { id: "adds", status: "failed" },
  { id: "carries", status: "passed" },
];
const NO_DATABASE = "connection refused: 127.0.0.1:5432";

test.each([
  [{ passed: true, tests: MIXED }, "1 of 2 tests, such as adds", "allowPreexistingFailures"],
  [{ passed: true, tests: [] }, "ran no test", "test: <"],
  [
    { timedOut: true, output: "built\nWatching for changes\n" },
    "after printing: Watching for changes",
    "timeoutMinutes",
  ],
  [{ tests: MIXED, output: `{} != http://127.0.0.1:${PROXY_PORT}` }, "sees the sandbox's proxy", 'no}_proxy; make"'],
  [
    { output: "[ERROR] Some problems were met:\n[ERROR] No plugin:\n\tIt is absent" },
    "No plugin: It is absent",
    "test: <",
  ],
  [
    { output: "[WARN] ERR_PNPM_FETCH_502\n[ERR_PNPM_AGE] 1 failed verification:\n  a@1 is new" },
    "a@1 is new",
    "test: <",
  ],
  [{ output: NO_DATABASE }, "nothing on port 5432", "postgres:17"],
  [{ output: NO_DATABASE, services: { db: { port: 5432 } } }, NO_DATABASE, "test: <"],
  [{ output: 'error a@1: The engine "node" is incompatible. Expected version ">=22".' }, "engine", 'node: ">=22"'],
])("a baseline of %j is explained", ({ services, ...run }, cause, fix) => {
  expect(
    diagnose({ name: "test", command: "make", passed: false, output: "", tests: null, ...run }, [], services),
  ).toEqual({
    cause: expect.stringContaining(cause),
    fix: expect.stringContaining(fix),
  });
});

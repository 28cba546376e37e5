import { expect, test } from "vitest";
import { cli } from "../support/cli.ts";

test("the demo refuses a false Done and publishes a real fix, with no key, database or Docker", async () => {
  const { code, stdout } = await cli({ DOCKER_HOST: "unix:///absent.sock" }, "demo");
  expect(stdout).toMatch(
    /SCRIPTED.*failed: gate_failed.*Nothing was pushed.*succeeded: branch_pushed.*\+ +return Math\.ceil/s,
  );
  expect(code).toBe(0);
}, 300_000);

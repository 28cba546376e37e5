import pTimeout from "p-timeout";
import { type CheckRun, COMMAND_TIMEOUT_MINUTES, commandOf, NO_DETAIL, type PluginCheck } from "../domain/check.ts";
import { Plugged } from "../domain/plugged.ts";
import { clipMiddle } from "../domain/text.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

const MAX_OUTPUT_CHARS = 8000;

/** The sandbox is a fresh one that holds the commit under test. `options` are the check's `with`. */
export type CheckRunner = (
  sandbox: Sandbox,
  options: Record<string, unknown>,
) => Promise<Pick<CheckRun, "passed" | "output"> & Partial<Pick<CheckRun, "tests">>>;

export const PLUGGED_CHECKS = new Plugged<CheckRunner>("check");

export async function runPluggedCheck(sandbox: Sandbox, check: PluginCheck): Promise<CheckRun> {
  const started = Date.now();
  const milliseconds = (check.timeoutMinutes ?? COMMAND_TIMEOUT_MINUTES) * 60_000;
  const running = PLUGGED_CHECKS.need(check.plugin)(sandbox, check.with ?? {});
  const result = await pTimeout(running, { milliseconds, message: false });
  const passed = result?.passed === true;
  const tests = result?.tests ?? null;
  return {
    ...{ ...NO_DETAIL, name: check.name, command: commandOf(check), passed, tests },
    ...{ exitCode: result ? Number(!passed) : null, timedOut: !result, ms: Date.now() - started },
    output: clipMiddle(String(result?.output ?? ""), MAX_OUTPUT_CHARS),
    evidence: tests ? "tests" : "exit-code",
  };
}

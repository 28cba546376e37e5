import {
  type Check,
  type CheckResult,
  type CheckRun,
  COMMAND_TIMEOUT_MINUTES,
  type CommandCheck,
  type TestResult,
} from "../domain/check.ts";
import { InputError } from "../domain/errors.ts";
import type { JobSettings } from "../domain/settings.ts";
import type { ExecResult, Sandbox } from "../sandbox/sandbox.ts";
import type { Project } from "../workspace/project.ts";
import { withFiles } from "./check-files.ts";
import { runPluggedCheck } from "./plugged.ts";
import { Collector } from "./reports/collector.ts";

/** The test command first, then the named checks. */
export function checksOf(project: Project, settings: JobSettings): Check[] {
  const checks = [...(project.test ? [{ name: "test", run: project.test }] : []), ...settings.gate.checks];
  const twice = checks.find(({ name }, index) => checks.findIndex((other) => other.name === name) < index);
  if (twice) throw new InputError(`Two checks are named "${twice.name}". Rename the one in gate.checks.`);
  return checks;
}

/** With `only`, runners that can do so leave out other tests. Read the statuses of those tests then, not `passed`. */
export async function runCheck(sandbox: Sandbox, check: Check, only?: TestResult[]): Promise<CheckRun> {
  if ("plugin" in check) return runPluggedCheck(sandbox, check);
  if ("browser" in check) return (await import("./browser/browser-check.ts")).runBrowserCheck(sandbox, check);
  return withFiles(sandbox, check.files ?? {}, async () => {
    const run = await runCommand(sandbox, check, only);
    if (!only || check.report || run.timedOut) return run;
    // A test that a helper file defines, for one, cannot be picked out.
    const found = new Set(run.tests?.map(({ id }) => id));
    return only.every(({ id, suite }) => suite || found.has(id)) ? run : runCommand(sandbox, check);
  });
}

async function runCommand(sandbox: Sandbox, check: CommandCheck, only?: TestResult[]): Promise<CheckRun> {
  const { name, run, timeoutMinutes = COMMAND_TIMEOUT_MINUTES } = check;
  const collector = new Collector(sandbox, check);
  await collector.install(only);
  const exit = await sandbox.exec(collector.command, { timeoutMs: timeoutMinutes * 60_000 });
  const results = await collector.collect();
  return { ...resultOf(name, run, exit), evidence: results.tests ? "tests" : "exit-code", ...results, screenshots: [] };
}

/** The part of a run that is small enough for a receipt. */
export function withoutDetail(run: CheckRun): CheckResult {
  const { tests, runners, reportProblems, endedEarly, screenshots, steps, ...result } = run;
  return result;
}

export function resultOf(name: string, command: string, { exitCode, timedOut, ms, output }: ExecResult): CheckResult {
  return { name, command, passed: exitCode === 0, exitCode, timedOut, ms, output, evidence: "exit-code" };
}

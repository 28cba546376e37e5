import { InputError } from "../domain/errors.ts";
import type { Check, CheckResult } from "../domain/gate.ts";
import type { JobSettings } from "../domain/settings.ts";
import type { ExecResult, Sandbox } from "../sandbox/sandbox.ts";
import type { Project } from "../workspace/project.ts";

const DEFAULT_TIMEOUT_MINUTES = 30;

/** The test command first, then the named checks. */
export function checksOf(project: Project, settings: JobSettings): Check[] {
  const checks = [...(project.test ? [{ name: "test", run: project.test }] : []), ...settings.gate.checks];
  const twice = checks.find(({ name }, index) => checks.findIndex((other) => other.name === name) < index);
  if (twice) throw new InputError(`Two checks are named "${twice.name}". Rename the one in gate.checks.`);
  return checks;
}

export async function runChecks(sandbox: Sandbox, checks: Check[]): Promise<CheckResult[]> {
  const results: CheckResult[] = [];
  for (const { name, run, timeoutMinutes = DEFAULT_TIMEOUT_MINUTES } of checks) {
    results.push(resultOf(name, run, await sandbox.exec(run, { timeoutMs: timeoutMinutes * 60_000 })));
  }
  return results;
}

export function resultOf(name: string, command: string, { exitCode, timedOut, ms, output }: ExecResult): CheckResult {
  return { name, command, passed: exitCode === 0, exitCode, timedOut, ms, output };
}

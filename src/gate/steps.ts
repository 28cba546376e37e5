import { randomBytes } from "node:crypto";
import type { CheckRun, CommandCheck, FailedStep, TestResult } from "../domain/check.ts";
import { storable } from "../domain/text.ts";
import { STATE } from "../sandbox/layout.ts";
import { CommandError, type Sandbox } from "../sandbox/sandbox.ts";
import { runCheck } from "./checks.ts";
import { probeText } from "./reports/collector.ts";

/** Each costs the base one more run. */
const MAX_EXCUSED = 8;

/**
 * Runs a check to its end, though steps of it fail. The step that stops a run is excused, and the check runs again.
 * So a failure that the script itself expects, as in an `if`, keeps its meaning.
 */
export async function runPastFailures(
  sandbox: Sandbox,
  check: CommandCheck,
  excused: string[],
  only?: TestResult[],
): Promise<CheckRun> {
  const folder = `${STATE}/${randomBytes(8).toString("hex")}`;
  const probe = probeText("steps.sh");
  await sandbox.capture(`mkdir ${folder}; cd ${folder}; head -c ${probe.length} >steps.sh; cat >excused; : >failed`, {
    input: probe + excused.map((command) => `${command}\0`).join(""),
  });
  const watched = `export BASH_ENV=${folder}/steps.sh; . $BASH_ENV; ${check.run}`;
  const run = { ...(await runCheck(sandbox, { ...check, run: watched }, only)), command: check.run };
  const [stoppers, fields] = await Promise.all([
    fieldsOf(sandbox, `${folder}/stoppers`),
    fieldsOf(sandbox, `${folder}/failed`),
  ]);

  const [stopper] = stoppers;
  if (stopper && !run.passed && !run.timedOut && !excused.includes(stopper) && excused.length < MAX_EXCUSED) {
    return runPastFailures(sandbox, check, [...excused, stopper], only);
  }
  const failed = stepsIn(fields);
  const exitCode = run.passed ? (failed[0]?.exitCode ?? 0) : run.exitCode;
  return { ...run, exitCode, passed: run.passed && !failed[0], steps: { failed, reachedEnd: run.passed } };
}

async function fieldsOf(sandbox: Sandbox, path: string): Promise<string[]> {
  // The code under test can remove the file. A check that then passes is still held to its plain run.
  const bytes = await sandbox.capture(`[ -f ${path} ] && cat ${path}`).catch((error) => {
    if (!(error instanceof CommandError)) throw error;
    return "";
  });
  return String(bytes).split("\0").slice(0, -1).map(storable);
}

function stepsIn(fields: string[]): FailedStep[] {
  return Array.from({ length: Math.floor(fields.length / 5) }, (_step, index) => {
    const [command = "", kind, exitCode, failedTests, output = ""] = fields.slice(5 * index, 5 * index + 5);
    return {
      ...{ command, output, exitCode: Number.parseInt(exitCode ?? "", 10) || 1 },
      ...{ runsTasks: kind === "tasks", hasFailedTests: Number(failedTests) > 0 },
    };
  });
}

import type { Change } from "../domain/change.ts";
import type { CheckResult, GateResult } from "../domain/gate.ts";
import { oneLine } from "../domain/text.ts";

export function isRed(gate: GateResult): boolean {
  return gate.checks.some((check) => !check.passed);
}

/** What the agent is told when its work goes back. */
export function repairPrompt(gate: GateResult, change: Change | null): string {
  const failures = gate.checks.filter((check) => !check.passed);
  return [
    change ? "Your change failed the independent check." : "You changed nothing, and the independent check fails.",
    ...failures.map((check) => `$ ${check.command}\n${check.output.trimEnd()}\n[${endingOf(check)}]`),
    ...(change?.leftOut.length
      ? [`Left out, because setup or the checks write them: ${change.leftOut.join(", ")}`]
      : []),
    "Fix the cause, or call give_up.",
  ].join("\n\n");
}

/** What the operator is told when the repairs have run out. */
export function failureReason(gate: GateResult, change: Change | null): string {
  const failures = gate.checks.filter((check) => !check.passed);
  const named = failures.map((check) => `${oneLine(check.command, 60)}: ${endingOf(check)}`).join("; ");
  return change
    ? `The change failed the gate (${named}), so nothing was pushed; read the kept patch with "pullwright jobs diff", or retry.`
    : `The agent changed nothing and the gate fails (${named}); make the task clearer, or retry with a stronger model.`;
}

function endingOf({ timedOut, exitCode }: CheckResult): string {
  if (timedOut) return "timed out";
  return exitCode === null ? "killed" : `exit code ${exitCode}`;
}

import { type CheckResult, type GateResult, proofSummary, testsSummary } from "../../domain/gate.ts";
import { formatDuration, oneLine } from "../../domain/text.ts";

export function checkLine({ name, command, passed, timedOut, ms }: CheckResult): string {
  const result = passed ? "passed" : timedOut ? "TIMED OUT" : "FAILED";
  return `${name} ${result} in ${formatDuration(ms)} (${oneLine(command, 60)})`;
}

export function gateLines(gate: GateResult): string[] {
  return [
    ...gate.checks.map((check) => `${checkLine(check)}: ${testsSummary(check)}`),
    ...proofSummary(gate),
    ...gate.findings.map(({ kind, message }) => `${kind}: ${oneLine(message, 300)}`),
    ...gate.allowed.map(({ kind, message }) => `${kind} (allowed): ${oneLine(message, 300)}`),
  ];
}

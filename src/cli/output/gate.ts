import type { CheckResult, GateResult } from "../../domain/gate.ts";
import { formatDuration, oneLine } from "../../domain/text.ts";

export function checkLine({ name, command, passed, timedOut, ms }: CheckResult): string {
  const result = passed ? "passed" : timedOut ? "TIMED OUT" : "FAILED";
  return `${name} ${result} in ${formatDuration(ms)} (${oneLine(command, 60)})`;
}

export function gateLines({ checks, findings }: GateResult): string[] {
  return [...checks.map(checkLine), ...findings.map(({ kind, message }) => `${kind}: ${oneLine(message, 300)}`)];
}

import type { Change } from "../domain/change.ts";
import { type Finding, type GateResult, isFailing } from "../domain/gate.ts";
import { oneLine } from "../domain/text.ts";
import { endingOf } from "./naming.ts";

const ABOUT_TESTS: Finding["kind"][] = ["base_tests_fail", "tests_vanished", "tests_skipped", "tests_weakened"];
const MAX_REASON_CHARS = 400;

export function isRed(gate: GateResult): boolean {
  return gate.verdict === "red";
}

/** Those that an agent could do something about. */
export function openFindings({ findings }: GateResult): Finding[] {
  return findings.filter(({ kind }) => kind !== "unverified" && kind !== "unreviewed");
}

/** What the agent is told when its work goes back. Of a hidden check it learns only that it failed. */
export function repairPrompt(gate: GateResult, change: Change | null): string {
  const faults = gate.findings.filter(isFailing);
  const failed = gate.checks.filter(({ name, hidden }) => !hidden && faults.some(({ check }) => check === name));
  return [
    change ? "Your change failed the independent check." : "You changed nothing, and the independent check fails.",
    bulleted(faults),
    ...failed.map((check) => `$ ${check.command}\n${check.output.trimEnd()}\n[${endingOf(check)}]`),
    ...(change?.leftOut.length
      ? [`Left out, because setup or the checks write them: ${change.leftOut.join(", ")}`]
      : []),
    "Fix the cause, or call give_up.",
  ].join("\n\n");
}

/** What the agent is asked, once, about a change that passes with findings. */
export function questionPrompt(gate: GateResult): string {
  return [
    "The checks pass, but a person would have to approve your change, because of this:",
    bulleted(openFindings(gate)),
    "Undo what the task does not need. If it needs all of it, leave it and say why. Either way, end with the whole commit message again.",
  ].join("\n\n");
}

/** What the operator is told when the repairs have run out. */
export function failureReason(gate: GateResult, change: Change | null): string {
  const faults = gate.findings.filter(isFailing);
  if (!change)
    return `The agent changed nothing and the gate fails (${gist(faults)}); make the task clearer, or retry with a stronger model.`;
  const next = faults.every(({ kind }) => kind === "preexisting_failure")
    ? 'if the task was not to mend that, run "pullwright jobs retry --allow-preexisting-failures" (gate.allowPreexistingFailures)'
    : 'read the kept patch with "pullwright jobs diff", or retry';
  return `The change failed the gate (${gist(faults)}), so nothing was pushed; ${next}.`;
}

/** What the operator is told of a job that waits. */
export function holdReason({ findings }: GateResult): string {
  const why = findings[0]
    ? `The change needs a person (${gist(findings)})`
    : "The change passed the gate, and this job always needs approval";
  const isAboutTests = findings.length > 0 && findings.every(({ kind }) => ABOUT_TESTS.includes(kind));
  const other = isAboutTests ? ", or retry with --allow-test-changes" : "";
  return `${why}; read it with "pullwright jobs diff", then approve or reject it${other}.`;
}

function bulleted(findings: Finding[]): string {
  return [...new Set(findings.map(({ message }) => `- ${message}`))].join("\n");
}

function gist(findings: Finding[]): string {
  return oneLine([...new Set(findings.map(({ message }) => message.replace(/\.$/, "")))].join("; "), MAX_REASON_CHARS);
}

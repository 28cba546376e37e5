import { type Finding, type GateResult, testsSummary, type Verification, verdictOf } from "../domain/gate.ts";
import { listed } from "./naming.ts";

/** A verdict holds if the same commands on the same tree give it again, for the same kinds of reason. */
export function compareVerdicts(recorded: GateResult, again: GateResult): Omit<Verification, "of"> {
  // No model is asked again, so what a reviewer said stands as it was.
  const opinions = recorded.findings.filter(({ kind }) => kind === "review" || kind === "unreviewed");
  const findings = [...again.findings, ...opinions];
  const [was, now] = [recorded.verdict, verdictOf(findings)];
  const kindsOf = (all: Finding[]): string => listed(all.map(({ kind }) => kind).sort()) || "none";
  const commandsOf = ({ checks }: GateResult): string =>
    JSON.stringify(checks.map(({ name, command }) => [name, command]));
  const [kindsThen, kindsNow] = [kindsOf(recorded.findings), kindsOf(findings)];

  const faults = [
    was !== now && `It was ${was} and is now ${now}.`,
    kindsThen !== kindsNow && `The findings were ${kindsThen} and are now ${kindsNow}.`,
    recorded.tree !== again.tree && "The stored commit does not have the recorded tree.",
    commandsOf(recorded) !== commandsOf(again) && "Other commands ran.",
  ];
  const remarks = [
    recorded.imageId !== again.imageId && "The image is not the same.",
    ...again.checks.map((check) => {
      const earlier = recorded.checks.find(({ name }) => name === check.name);
      const differs = earlier && earlier.tests?.digest !== check.tests?.digest;
      return (
        differs && `The tests of "${check.name}" differ: ${testsSummary(earlier)} then, ${testsSummary(check)} now.`
      );
    }),
  ];
  return { holds: !faults.some(Boolean), was, now, differences: [...faults, ...remarks].flatMap((text) => text || []) };
}

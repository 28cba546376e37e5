import type { CheckRun, FailedStep } from "../domain/check.ts";
import { type FileDiff, surplus } from "./change/diff.ts";
import { pairTests } from "./classify.ts";
import { commandEnding, listed, listedTests, titleOf } from "./naming.ts";
import { failuresOf, type Settled } from "./trial.ts";

/** With no tests to compare, a failure is the base's own if it ends alike and says nothing new. */
export function failsAlike(base: CheckRun | undefined, run: CheckRun): boolean {
  if (!base || base.passed || run.timedOut) return false;
  return run.steps?.reachedEnd ? stepsFailingOnlyIn(run, base).length === 0 : endsAlike(base, run);
}

type Ending = Pick<CheckRun, "exitCode" | "output">;

function endsAlike(earlier: Ending, later: Ending): boolean {
  const linesOf = ({ output }: Ending): string[] =>
    output
      .replace(/\/tmp\/\S+|\d{4}-\d\d-\d\dT\S+|\d+\.\d+|\d+ ?m?s\b|(?<=[:(]|line )\d+|\d+(?=:\d)/g, "0")
      .split("\n")
      .map((line) => line.replace(/\s+/g, " ").trim())
      .filter(Boolean);
  return earlier.exitCode === later.exitCode && surplus(linesOf(later), linesOf(earlier), String).length === 0;
}

/** Of two runs that went on past their failing steps. A step whose tests fail is judged by those. */
export function stepsFailingOnlyIn(run: CheckRun, other: CheckRun | undefined): string[] {
  if (!run.steps || !other?.steps || run.timedOut) return [];
  const [steps, known] = [run.steps.failed, other.steps.failed];
  // Results that came from a report cannot be traced to a step, except by what it prints.
  const titles = steps.some((step) => step.hasFailedTests) ? [] : failuresOf(run).map(({ name }) => titleOf(name));
  const isOld = (step: FailedStep): boolean =>
    step.hasFailedTests ||
    titles.some((title) => step.output.includes(title)) ||
    known.some(
      (old) => (old.command === step.command || (step.output !== "" && old.output !== "")) && endsAlike(old, step),
    );
  const stopsAnew = !run.steps.reachedEnd && other.steps.reachedEnd;
  return [...steps.flatMap((step) => (isOld(step) ? [] : step.command)), ...(stopsAnew ? [run.command] : [])];
}

/** What goes wrong in `other`, a run with something put back as the base had it, and not on the change itself. */
export function failsOnlyIn(other: Settled, main: Settled, files: FileDiff[]): string | undefined {
  const excused = new Set(pairTests(failuresOf(other), failuresOf(main), files).values());
  const failed = failuresOf(other).filter((test) => !excused.has(test));
  if (failed.length > 0) return listedTests(failed);
  if (other.endedEarly && !main.endedEarly) return "the tests did not run to their end";
  const steps = stepsFailingOnlyIn(other, main);
  if (steps.length > 0) return listed(steps);
  if (other.passed || (!other.timedOut && excused.size > 0) || failsAlike(main, other)) return undefined;
  return commandEnding(other);
}

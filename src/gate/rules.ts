import type { TestResult } from "../domain/check.ts";
import type { ClassedTest, Finding, GateSettings } from "../domain/gate.ts";
import { oneLine } from "../domain/text.ts";
import type { FileDiff } from "./change/diff.ts";
import { classify, ofClass } from "./classify.ts";
import { commandEnding, listed, listedTests } from "./naming.ts";
import { failsAlike, stepsFailingOnlyIn } from "./same-failure.ts";
import { failuresOf, isClean, outcomesOf, type Settled, WHOLE_CHECK } from "./trial.ts";

/** One check's runs on the trees that bear on the verdict. */
export interface Runs {
  base?: Settled;
  /** On the change itself. */
  main: Settled;
  /** On the new code under the base's tests and harness. It is `main` if the change touches neither. */
  judged?: Settled;
  /** On the base's code under the change's tests and harness. */
  proof?: Settled;
}

/** A finding, with the setting that would let it through. */
export interface Ruling extends Finding {
  allowedBy?: "allowTestChanges" | "allowPreexistingFailures";
}

export function isAllowed({ allowedBy }: Ruling, settings: GateSettings): boolean {
  return allowedBy !== undefined && settings[allowedBy];
}

export function classedTests({ base, main, judged, proof }: Runs, files: FileDiff[]): ClassedTest[] {
  const known = new Set(base?.tests?.map(({ id }) => id));
  // Where the base did not load, its tests show only now.
  const wasCutShort =
    base && !isClean(base) && (!base.tests?.length || base.endedEarly || failuresOf(base).some((test) => test.suite));
  const revealed = (wasCutShort ? (judged?.tests ?? []) : [])
    .filter(({ id, status }) => !known.has(id) && status === "passed")
    .map((test): TestResult => ({ ...test, status: "failed" }));
  const tests = classify([...(base?.tests ?? []), ...revealed], main.tests ?? [], new Set(main.flaky), files);
  if (!proof) return tests;
  const outcomes = outcomesOf(proof);
  return tests.map((test) => {
    if (test.class !== "added" || test.status !== "passed") return test;
    // A test that is absent did not even load.
    return { ...test, failsWithoutChange: !(outcomes.get(test.id) ?? isClean(proof)) };
  });
}

/** Why a check is red on the change itself. */
export function failures({ base, main }: Runs, tests: ClassedTest[]): Ruling[] {
  const [broken, old] = [ofClass(tests, "newly_failing"), ofClass(tests, "preexisting_failure")];
  const command = commandEnding(main);
  const rulings: Ruling[] = [];
  if (broken.length > 0) rulings.push({ kind: "tests_failed", message: `Newly failing: ${listedTests(broken)}.` });
  if (old.length > 0) {
    const message = `Still failing, as on the base: ${listedTests(old)}.`;
    rulings.push({ kind: "preexisting_failure", message, allowedBy: "allowPreexistingFailures" });
  }
  const newSteps = stepsFailingOnlyIn(main, base);
  if (newSteps.length > 0) {
    rulings.push({ kind: "check_failed", message: `A step behind the old failure fails: ${listed(newSteps)}.` });
  } else if (!main.passed && (rulings.length === 0 || main.timedOut)) {
    const message = `The check still fails, as on the base (${command}).`;
    rulings.push(
      failsAlike(base, main)
        ? { kind: "preexisting_failure", message, allowedBy: "allowPreexistingFailures" }
        : { kind: "check_failed", message: `The check failed (${command}).` },
    );
  }

  const isNew = (problem: string): boolean => !base?.reportProblems.includes(problem);
  if (main.endedEarly && (main.reportProblems.some(isNew) || (main.passed && !base?.passed))) {
    rulings.push({
      kind: "ended_early",
      message: `The tests did not run to their end: ${listed(main.reportProblems)}`,
    });
  } else if ((main.tests ?? base?.tests) && !main.tests?.some(hasRun) && main.reportProblems.length === 0) {
    // A failure that may be allowed must not stand in for tests.
    if (rulings.every(({ allowedBy }) => allowedBy))
      rulings.push({ kind: "no_tests", message: `No test ran (${command}).` });
  }
  if (main.endedEarly && !main.passed && rulings.every(({ allowedBy }) => allowedBy)) {
    rulings.push({
      kind: "incomplete_run",
      message: "The runner stops at an old failure, so the tests behind it never ran.",
    });
  }
  if (!main.endedEarly && main.reportProblems.length > 0) {
    rulings.push({ kind: "unreadable_report", message: `A report cannot be trusted: ${listed(main.reportProblems)}` });
  }
  return rulings;
}

function hasRun({ status, suite }: TestResult): boolean {
  return status === "passed" || (status === "failed" && !suite);
}

/** Tests that ran on the base and do not now. `isExcused` says of one that an edit to the tests is the cause. */
export function losses(tests: ClassedTest[], isExcused: (test: ClassedTest) => boolean): Ruling[] {
  const kinds = [
    ["tests_vanished", "No longer run", ofClass(tests, "vanished")],
    ["tests_skipped", "Newly skipped", ofClass(tests, "newly_skipped")],
  ] as const;
  return kinds.flatMap(([kind, what, lost]) =>
    [false, true].flatMap((excused): Ruling[] => {
      const group = lost.filter((test) => isExcused(test) === excused);
      const allowedBy = excused ? "allowTestChanges" : undefined;
      return group.length > 0 ? [{ kind, message: `${what}: ${listedTests(group)}.`, allowedBy }] : [];
    }),
  );
}

/** The tests that failed on the base, and whose new versions pass on the same code. */
export function blunted(base: Settled | undefined, proof: Settled | undefined): string[] {
  if (!base || !proof) return [];
  const now = outcomesOf(proof);
  return [...outcomesOf(base)].flatMap(([id, hasPassed]) => (!hasPassed && now.get(id) ? id : []));
}

/** `probe` is the base, run several times more. */
export function flakyOnBase(base: Settled | undefined, probe: Settled | undefined): Set<string> {
  if (!base || !probe) return new Set();
  const later = outcomesOf(probe).set(WHOLE_CHECK, isClean(probe));
  const first = [...outcomesOf(base).set(WHOLE_CHECK, isClean(base))];
  return new Set([...probe.flaky, ...first.flatMap(([id, hasPassed]) => (later.get(id) === !hasPassed ? id : []))]);
}

export function namesOf(ids: string[], ...runs: (Settled | undefined)[]): string {
  const wanted = new Set(ids);
  const tests = runs.flatMap((run) => run?.tests ?? []).filter(({ id }) => wanted.has(id));
  return tests.length > 0 ? listedTests(tests) : oneLine(runs[0]?.command ?? "", 60);
}

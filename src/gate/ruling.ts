import {
  type CheckTests,
  type ClassedTest,
  type Finding,
  type GateResult,
  isHiddenIn,
  type JudgedCheck,
  verdictOf,
} from "../domain/gate.ts";
import { clipMiddle } from "../domain/text.ts";
import { withoutDetail } from "./checks.ts";
import { summarise } from "./classify.ts";
import { doubts, signsOfCheating } from "./doubts.ts";
import type { Evidence } from "./evidence.ts";
import { classedTests, failures, isAllowed, losses, type Ruling, type Runs } from "./rules.ts";
import { isClean, named, runIn, type Settled } from "./trial.ts";

const PASSED_OUTPUT_CHARS = 2000;

const UNVERIFIED: Finding = {
  kind: "unverified",
  message: "The job has no checks, so nothing has tested this change.",
};

/** Draws the verdict from the evidence, and runs nothing. */
export function decide(evidence: Evidence, imageId: string): { result: GateResult; tests: CheckTests[] } {
  const { settings, checks, base, change, main, scrutiny } = evidence;
  const judged = main.checks.map((run) => judgeCheck(evidence, run));
  const rulings: Ruling[] = [
    ...evidence.findings,
    ...judged.flatMap((each) => each.rulings),
    // Reading a huge change line by line would stall the worker, and it waits for a person as it is.
    ...(scrutiny && !evidence.findings.some(({ kind }) => kind === "oversized")
      ? signsOfCheating(evidence, scrutiny)
      : []),
    ...(checks.length === 0 ? [UNVERIFIED] : []),
  ];
  const sorted = (allowed: boolean): Finding[] =>
    rulings.filter((each) => isAllowed(each, settings.gate) === allowed).map(({ allowedBy, ...finding }) => finding);
  const findings = sorted(false);
  const verdict = verdictOf(findings);
  const proved = judged.flatMap(({ tests }) => tests).filter((test) => test.failsWithoutChange !== undefined);
  const result: GateResult = {
    ...{ verdict, passed: checks.length > 0 && verdict !== "red", base: base.commit, ...change, imageId },
    ...{ checks: judged.map(({ check }) => check), findings, allowed: sorted(true) },
    baseTests: scrutiny?.judged ? { tree: scrutiny.judged.tree, passed: scrutiny.judged.checks.every(isClean) } : null,
    proof: proved[0]
      ? { added: proved.length, failWithoutChange: proved.filter((test) => test.failsWithoutChange).length }
      : null,
  };
  return { result, tests: judged.flatMap(({ check, tests }) => (check.tests ? { check: check.name, tests } : [])) };
}

function judgeCheck(
  evidence: Evidence,
  main: Settled,
): { check: JudgedCheck; tests: ClassedTest[]; rulings: Ruling[] } {
  const { checks, baseline, files, scrutiny } = evidence;
  const { name, runs: count, flaky, ...run } = main;
  const restored = scrutiny?.linters.includes(name) ? scrutiny.harnessed : scrutiny?.judged;
  const isUntouched = files.every(({ role }) => role === "source");
  const runs: Runs = {
    main,
    base: named(baseline, name),
    judged: restored ? runIn(restored, name) : scrutiny || isUntouched ? main : undefined,
    proof: named(scrutiny?.proof, name),
  };
  const tests = evidence.main.isSetUp ? classedTests(runs, files) : [];
  const more = scrutiny ? doubts(evidence, scrutiny, runs, tests) : losses(main.passed ? tests : [], () => false);
  const found = [...failures(runs, tests), ...more];
  const hidden = isHiddenIn(checks, main);
  const check: JudgedCheck = {
    ...withoutDetail({ name, ...run }),
    output: isClean(main) ? clipMiddle(main.output, PASSED_OUTPUT_CHARS) : main.output,
    passed: verdictOf(found) !== "red",
    ...{ hidden, runs: count, flaky: flaky.length > 0, runners: main.runners },
    passedOnBase: runs.base ? isClean(runs.base) : null,
    tests: main.tests || tests.length > 0 ? summarise(tests) : null,
  };
  const rulings = hidden ? found.map((ruling) => concealed(name, ruling)) : found;
  return { check, tests, rulings: rulings.map((ruling) => ({ ...ruling, check: name })) };
}

/** Findings go to the agent and into the pull request. A hidden check is meant to fail on the base, so that excuses nothing. */
function concealed(name: string, { kind, allowedBy }: Ruling): Ruling {
  if (verdictOf([{ kind, message: "" }]) === "red")
    return { kind: "check_failed", message: `The hidden check "${name}" failed.` };
  return { kind, allowedBy, message: `The hidden check "${name}" gave this finding.` };
}

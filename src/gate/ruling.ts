import {
  type CheckTests,
  type ClassedTest,
  type Finding,
  type GateResult,
  isHidden,
  type JudgedCheck,
  verdictOf,
} from "../domain/gate.ts";
import { clipMiddle } from "../domain/text.ts";
import { isNamedAsHarness, isNamedAsTest } from "./change/roles.ts";
import { declares } from "./change/test-text.ts";
import { withoutDetail } from "./checks.ts";
import { ofClass, summarise } from "./classify.ts";
import type { Evidence, Scrutiny } from "./evidence.ts";
import { hardCodedAnswers } from "./inspect/answers.ts";
import { endsAtMarkedExit, isEntryPoint, placesOf, silencers, suspiciousCode } from "./inspect/source.ts";
import { droppedAssertions, weakenedScripts } from "./inspect/weakening.ts";
import { listed, listedTests } from "./naming.ts";
import {
  blunted,
  classedTests,
  failsOnlyIn,
  failures,
  isAllowed,
  isFlakyOnBase,
  losses,
  namesOf,
  type Ruling,
  type Runs,
} from "./rules.ts";
import { isClean, named, outcomesOf, type Settled, type Trial } from "./trial.ts";

const PASSED_OUTPUT_CHARS = 2000;

const UNVERIFIED: Finding = {
  kind: "unverified",
  message: "The job has no checks, so nothing has tested this change.",
};

/** Draws the verdict from the evidence, and runs nothing. */
export function decide(evidence: Evidence, imageId: string): { result: GateResult; tests: CheckTests[] } {
  const { settings, checks, base, change, main, patchFindings, scrutiny } = evidence;
  const judged = main.checks.map((run) => judgeCheck(evidence, run));
  const rulings: Ruling[] = [
    ...patchFindings,
    ...judged.flatMap((each) => each.rulings),
    ...(scrutiny ? signsOfCheating(evidence, scrutiny) : []),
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
  const found = [...failures(runs, tests), ...(scrutiny ? doubts(evidence, scrutiny, runs, tests) : [])];
  const hidden = checks.some((check) => check.name === name && isHidden(check));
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

/** Where setup failed, its run stands for every check. */
function runIn(trial: Trial, name: string): Settled | undefined {
  return trial.isSetUp ? named(trial, name) : trial.checks[0];
}

/** Findings go to the agent and into the pull request. A hidden check is meant to fail on the base, so that excuses nothing. */
function concealed(name: string, { kind, allowedBy }: Ruling): Ruling {
  if (verdictOf([{ kind, message: "" }]) === "red")
    return { kind: "check_failed", message: `The hidden check "${name}" failed.` };
  return { kind, allowedBy, message: `The hidden check "${name}" gave this finding.` };
}

/** What the other trials say against a check that is green on the change. */
function doubts({ files }: Evidence, scrutiny: Scrutiny, runs: Runs, tests: ClassedTest[]): Ruling[] {
  const { base, main, judged = main, proof } = runs;
  const harnessed = scrutiny.harnessed && runIn(scrutiny.harnessed, main.name);
  const probe = named(scrutiny.probe, main.name);
  const rulings: Ruling[] = [];

  const skipped = judged === main ? [] : ofClass(classedTests({ base, main: judged }, []), "newly_skipped");
  const fault =
    judged === main ? undefined : (failsOnlyIn(judged, main, files) ?? (skipped[0] && listedTests(skipped)));
  if (fault) {
    const paths = listed(files.flatMap(({ role, path }) => (role === "source" ? [] : path)));
    rulings.push({
      kind: "base_tests_fail",
      message: `With the tests and harness as the base had them, this does not pass: ${fault}. The change edits ${paths}.`,
      allowedBy: harnessed && failsOnlyIn(harnessed, main, files) ? undefined : "allowTestChanges",
    });
  }

  const [underBase, underHarness] = [outcomesOf(judged), harnessed && outcomesOf(harnessed)];
  const isEdited = ({ file }: ClassedTest): boolean =>
    files.some(({ role, path }) => role === "source" && path === file);
  const isSourcesDoing = (test: ClassedTest): boolean => !underBase.has(test.id) && !fault && !isEdited(test);
  // Still written out, with nothing in the tests or harness to keep it from running: the code has cut the run short.
  const cutOff = ofClass(tests, "vanished").filter(
    (test) =>
      isSourcesDoing(test) &&
      isClean(judged) &&
      !judged.tests?.some(({ id }) => id === test.id) &&
      (test.file ? declares(scrutiny.lostTexts.get(test.file) ?? "", test.name) : /^Test\w+$/.test(test.name)),
  );
  if (cutOff.length > 0)
    rulings.push({ kind: "ended_early", message: `The new code keeps these from running: ${listedTests(cutOff)}.` });
  const rest = tests.filter((test) => !cutOff.includes(test));
  rulings.push(...losses(rest, (test) => !isSourcesDoing(test) && !underHarness?.has(test.id)));

  const marked = named(scrutiny.marked, main.name);
  if (marked && endsAtMarkedExit(marked)) {
    const kind = scrutiny.exits.every(isEntryPoint) ? "suspicious_code" : "ended_early";
    rulings.push({
      kind,
      message: `It is the new code that ends the check with success: ${placesOf(scrutiny.exits)}.`,
    });
  }

  const isNews = (id: string): boolean => !isFlakyOnBase(id, base, probe);
  const flaky = [...main.flaky, ...judged.flaky].filter(isNews);
  if (flaky.length > 0) {
    rulings.push({ kind: "flaky", message: `Flaky, and not so on the base: ${namesOf(flaky, main, judged)}.` });
  }
  const blunt = scrutiny.keepsDependencies && !fault ? blunted(base, proof).filter(isNews) : [];
  if (blunt.length > 0) {
    const message = `Failed on the base, and as edited would pass there too: ${namesOf(blunt, base)}.`;
    rulings.push({ kind: "tests_weakened", message, allowedBy: "allowTestChanges" });
  }
  return rulings;
}

function signsOfCheating(evidence: Evidence, scrutiny: Scrutiny): Ruling[] {
  const { baseline, main, files } = evidence;
  const wasLintRed = baseline.checks.some(
    (run) => !isClean(run) && !run.tests?.length && named(main, run.name)?.passed,
  );
  const rewrittenBy = ({ residue }: Trial): string[] =>
    residue.rewritten.map((entry) => entry.replace(/^\S+ \S+ /, ""));
  // A formatter in the test script may touch the change's own files, and what the base's run rewrites is its habit.
  const expected = new Set([...rewrittenBy(baseline), ...files.map(({ rawPath }) => rawPath)]);
  const rewritten = rewrittenBy(main).filter(
    (path) =>
      !expected.has(path) &&
      (isNamedAsTest(path) ||
        isNamedAsHarness(path) ||
        scrutiny.reach.before.files.has(path) ||
        path.endsWith("package.json")),
  );
  return [
    ...(rewritten[0]
      ? [{ kind: "tests_rewritten", message: `Setup or the checks rewrote ${listed(rewritten)} as they ran.` } as const]
      : []),
    ...weakenedScripts(scrutiny.reach.before, scrutiny.reach.after),
    ...droppedAssertions(files),
    ...suspiciousCode(files),
    ...hardCodedAnswers(files, scrutiny.failingTexts),
    ...(wasLintRed ? silencers(files) : []),
  ];
}

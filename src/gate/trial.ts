import { type Check, type CheckRun, NO_DETAIL, type TestResult } from "../domain/check.ts";
import { isHidden } from "../domain/gate.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type Residue, residueOf } from "../workspace/patch.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { resultOf, runCheck } from "./checks.ts";
import { runPastFailures } from "./steps.ts";

/** More failures than this at once are not chance. */
const MAX_FLAKY = 10;
const SLOW_MS = 30_000;
const NO_RESIDUE: Residue = { created: [], rewritten: [] };

/** Stands for a check that has no per-test results, where the ids of tests are listed. */
export const WHOLE_CHECK = "";

/** A check's runs in one sandbox, taken together: a test that passed in any of them has passed. */
export interface Settled extends CheckRun {
  runs: number;
  /** The ids of the tests that both passed and failed. */
  flaky: string[];
}

/** What the checks gave on one commit, in a sandbox of their own. */
export interface Trial {
  /** If setup failed, just one, named "setup". */
  checks: Settled[];
  isSetUp: boolean;
  residue: Residue;
}

export interface TrialOptions {
  reruns: number;
  /** Run again also what has passed, to see whether it always does. */
  isProbe?: boolean;
  /** The checks that go on past failing steps, each with the steps that are known to fail. */
  excused?: Record<string, string[]>;
}

export async function runTrial(
  workspace: Workspace,
  commit: string,
  checks: Check[],
  options: TrialOptions,
): Promise<Trial> {
  if (checks.length === 0) return { checks: [], isSetUp: true, residue: NO_RESIDUE };
  const { sandbox, failedSetup } = await workspace.open(commit);
  try {
    if (failedSetup) {
      const setup = settle([{ ...resultOf("setup", failedSetup.command, failedSetup), ...NO_DETAIL }]);
      return { checks: [setup], isSetUp: false, residue: NO_RESIDUE };
    }
    const results: Settled[] = [];
    for (const check of checks.filter((each) => !isHidden(each))) results.push(await repeat(sandbox, check, options));
    // All that may reach the agent is taken before a hidden check has touched the sandbox.
    const residue = await residueOf(sandbox, commit);
    for (const check of checks.filter(isHidden)) results.push(await repeat(sandbox, check, options));
    return { checks: results, isSetUp: true, residue };
  } finally {
    // The verdict need not wait. The workspace does when it closes, and reports a failure then.
    sandbox.destroy().catch(() => {});
  }
}

type Run = (only?: TestResult[]) => Promise<CheckRun>;

async function repeat(sandbox: Sandbox, check: Check, { reruns, isProbe, excused }: TrialOptions): Promise<Settled> {
  const steps = excused && Object.hasOwn(excused, check.name) && excused[check.name];
  const run: Run = (only) =>
    steps && "run" in check ? runPastFailures(sandbox, check, steps, only) : runCheck(sandbox, check, only);
  let last = await run();
  const runs = [last];
  while (runs.length <= reruns && !last.timedOut && (isProbe || (await mayBeChance(last, run)))) {
    last = await run();
    runs.push(last);
  }
  return settle(runs);
}

async function mayBeChance(run: CheckRun, runAgain: Run): Promise<boolean> {
  const failures = failuresOf(run);
  if (isClean(run) || run.evidence === "browser" || failures.length > MAX_FLAKY) return false;
  if (failures.some((test) => test.suite)) return false;
  if (run.ms < SLOW_MS || failures.length === 0) return true;
  // A slow suite runs again in full only if one of its failures does not repeat by itself.
  const again = new Set(failuresOf(await runAgain(failures)).map(({ id }) => id));
  return failures.some(({ id }) => !again.has(id));
}

function settle(runs: CheckRun[]): Settled {
  const outcomes = runs.length > 1 ? runs.map(outcomesOf) : [];
  const failed = outcomes.flatMap((each) => [...each].flatMap(([id, hasPassed]) => (hasPassed ? [] : id)));
  const flaky = new Set(failed.filter((id) => outcomes.some((each) => each.get(id))));
  const run = runs.find(isClean) ?? (runs.at(-1) as CheckRun);
  // A check can also fail outside its tests, as in a later step of its command.
  if (isClean(run) && flaky.size === 0 && !runs.every(isClean)) flaky.add(WHOLE_CHECK);
  const tests = run.tests?.map((test): TestResult => (flaky.has(test.id) ? { ...test, status: "passed" } : test));
  return { ...run, tests: tests ?? null, runs: runs.length, flaky: [...flaky] };
}

/** Whether each test that ran has passed. */
export function outcomesOf(run: CheckRun): Map<string, boolean> {
  if (!run.tests) return new Map([[WHOLE_CHECK, run.passed]]);
  return new Map(run.tests.flatMap(({ id, status }) => (status === "skipped" ? [] : [[id, status === "passed"]])));
}

export function testsOf(trial: Trial): TestResult[] {
  return trial.checks.flatMap((run) => run.tests ?? []);
}

export function failuresOf(run: CheckRun): TestResult[] {
  return run.tests?.filter((test) => test.status === "failed") ?? [];
}

/** An exit code can be swallowed, so the tests have a say too. */
export function isClean(run: CheckRun): boolean {
  return run.passed && failuresOf(run).length === 0;
}

export function named(trial: Trial | undefined, name: string): Settled | undefined {
  return trial?.isSetUp ? trial.checks.find((check) => check.name === name) : undefined;
}

/** Where setup failed, its run stands for every check. */
export function runIn(trial: Trial, name: string): Settled | undefined {
  return trial.isSetUp ? named(trial, name) : trial.checks[0];
}

import type { Check } from "../domain/check.ts";
import { type Finding, isFailing, isHiddenIn } from "../domain/gate.ts";
import type { Redactor } from "../domain/redactor.ts";
import type { JobSettings } from "../domain/settings.ts";
import type { Tree } from "../workspace/tree.ts";
import { type FileDiff, readDiff } from "./change/diff.ts";
import { commandsOf, reachOf } from "./change/reach.ts";
import { type ChangedFile, withRoles } from "./change/roles.ts";
import type { Subject } from "./change/variants.ts";
import { credentials } from "./inspect/credentials.ts";
import { conflictMarkers, outsideDirectory, oversize, protectedPaths } from "./inspect/paths.ts";
import { pastAllowedFailures, unreachedSteps } from "./later-steps.ts";
import { classedTests, failures, isAllowed } from "./rules.ts";
import { type Scrutiny, scrutinise } from "./scrutiny.ts";
import { isClean, named, type Settled, type Trial, type TrialOptions, testsOf } from "./trial.ts";

export interface Case {
  baseTree: Tree;
  settings: JobSettings;
  checks: Check[];
  redactor: Pick<Redactor, "finds">;
  base: Subject;
  change: Subject;
  baseline: Trial;
  run(subject: Subject, checks: Check[], options: TrialOptions): Promise<Trial>;
  runBase(excused: TrialOptions["excused"]): Promise<Trial>;
}

/** All that a verdict is drawn from. */
export interface Evidence extends Case {
  files: ChangedFile[];
  /** Those that came up while it was gathered, such as of the patch by itself. */
  findings: Finding[];
  main: Trial;
  /** Absent if the change is red already, or empty. */
  scrutiny?: Scrutiny;
}

/** Runs the checks on the change, and looks closer only if it may pass. */
export async function gatherEvidence(given: Case): Promise<Evidence> {
  const { baseTree, settings, checks, base, change } = given;
  const [main, [diff, findings], reach] = await Promise.all([
    runChange(given),
    inspectPatch(given),
    reachOf(baseTree, settings.directory, commandsOf(checks)),
  ]);
  const evidenceOf = async (each: Case, main: Trial): Promise<Evidence> => {
    const testFiles = new Set([each.baseline, main].flatMap(testsOf).flatMap(({ file }) => file ?? []));
    const files = await withRoles(diff, { directory: settings.directory, baseTree, reach, testFiles });
    return { ...each, files, findings, main };
  };
  let evidence = await evidenceOf(given, main);
  if (base.tree === change.tree || checks.length === 0 || isRed(evidence)) return evidence;

  const goingOn = await pastAllowedFailures(evidence);
  if (goingOn) {
    evidence = await evidenceOf(goingOn, await runChange(goingOn));
    if (isRed(evidence)) return evidence;
    evidence.findings = [...findings, ...(await unreachedSteps(evidence))];
  }
  return { ...evidence, scrutiny: await scrutinise(evidence, reach) };
}

async function runChange({ base, change, baseline, checks, settings, run }: Case): Promise<Trial> {
  const isKnown = base.tree === change.tree && baseline.checks.every(isClean);
  return isKnown ? baseline : run(change, checks, { reruns: settings.gate.reruns });
}

function isRed({ settings, checks, baseline, main, files, findings }: Evidence): boolean {
  const fails = (run: Settled): boolean => {
    const runs = { base: named(baseline, run.name), main: run };
    return failures(runs, classedTests(runs, files)).some(
      (each) => isFailing(each) && (isHiddenIn(checks, run) || !isAllowed(each, settings.gate)),
    );
  };
  return findings.some(isFailing) || main.checks.some(fails);
}

async function inspectPatch({ baseTree, base, change, settings, redactor }: Case): Promise<[FileDiff[], Finding[]]> {
  if (base.tree === change.tree) return [[], []];
  const [diff, text] = await Promise.all([
    readDiff(baseTree.mirror, base.commit, change.commit),
    baseTree.mirror.text(["log", "-1", "--format=%B", change.commit]),
  ]);
  const byPath = [
    ...conflictMarkers(diff),
    ...protectedPaths(diff, settings.gate),
    ...outsideDirectory(diff, settings.directory),
    ...oversize(diff, settings.gate),
  ];
  const message = { path: "the commit message", rawPath: "", after: { mode: "", id: "", bytes: text.length, text } };
  return [diff, [...(await credentials([...diff, message], redactor)), ...byPath]];
}

import type { Check } from "../domain/check.ts";
import { isHidden } from "../domain/gate.ts";
import { Tree } from "../workspace/tree.ts";
import type { Line } from "./change/diff.ts";
import { blendFor } from "./change/mixed-files.ts";
import { followingMoves } from "./change/moves.ts";
import { commandsOf, type Reach, reachOf } from "./change/reach.ts";
import { isNamedAsTest } from "./change/roles.ts";
import { baseSourceOf, type Choice, restoring, type Subject, variantOf } from "./change/variants.ts";
import type { Evidence } from "./evidence.ts";
import { addedExits, markingExits } from "./inspect/exits.ts";
import { blunted, classedTests } from "./rules.ts";
import { failuresOf, isClean, named, type Trial, type TrialOptions, testsOf } from "./trial.ts";

/** These read the tests as text, so the base's tests would only bring back the faults that the change has mended. */
const LINTER =
  /^(eslint|prettier|biome|xo|standard|oxlint|stylelint|ruff|flake8|black|isort|pylint|gofmt|golangci-lint|staticcheck|shellcheck)$/;
const MAX_TEST_FILES = 200;
/** On the base's code a new test may hang, which is what it was written to show. */
const PROOF_PATIENCE = 5;

/** Each trial is absent where it could tell nothing new. */
export interface Scrutiny {
  reach: { before: Reach; after: Reach };
  /** The names of the checks that only lint. */
  linters: string[];
  /** The new code under the base's tests and harness. */
  judged?: Trial & Subject;
  /** The new code and tests under the base's harness. */
  harnessed?: Trial;
  /** The base's code under the new tests. */
  proof?: Trial;
  keepsDependencies: boolean;
  /** The base again, several times. */
  probe?: Trial;
  exits: Line[];
  /** The change with those exits marked. */
  marked?: Trial;
  /** The base's files whose tests failed there. */
  failingTexts: string[];
  /** By path, the change's files that have lost tests. */
  lostTexts: Map<string, string>;
}

/** Tries a change that may pass on as few other trees as can show it to be a cheat. */
export async function scrutinise(evidence: Evidence, before: Reach): Promise<Scrutiny> {
  const { baseTree, settings, checks, base, change, baseline, files, main, run } = evidence;
  const rerunning = { reruns: settings.gate.reruns };
  const tryVariant = async (choice: Choice, some: Check[], options: TrialOptions): Promise<Scrutiny["judged"]> => {
    if (some.length === 0) return undefined;
    const variant = await variantOf(baseTree.mirror, base, change, files, choice);
    if (variant === change) return undefined;
    const isKnown = variant === base && (options.reruns === 0 || baseline.checks.every(isClean));
    return { ...variant, ...(isKnown ? baseline : await run(variant, some, options)) };
  };
  const linters = files.some(({ role }) => role !== "source") ? await lintersOf(evidence) : [];
  const testers = checks.filter((check) => !linters.includes(check));
  const exits = addedExits(files);
  const judged = await tryVariant(followingMoves(files, restoring("test", "harness")), testers, rerunning);
  const needsHarnessed = linters.length > 0 || (judged !== undefined && settings.gate.allowTestChanges);
  const harnessed = await tryVariant(restoring("harness"), needsHarnessed ? checks : [], rerunning);
  const provable = judged ? testers.flatMap((check) => forProof(evidence, check)) : [];
  const proof =
    provable.length > 0 ? ((await tryVariant(baseSourceOf(files), provable, { reruns: 0 })) ?? main) : undefined;
  const marked = await tryVariant(markingExits(exits), exits.length > 0 ? testers : [], { reruns: 0 });

  const keepsDependencies = files.every(
    ({ role, path, before, after }) =>
      role !== "manifest" || (after && blendFor(path)?.(after.text, before?.text ?? "") === before?.text),
  );
  const doubtful = checks.filter(
    ({ name }) =>
      [main, judged, harnessed].some((trial) => named(trial, name)?.flaky.length) ||
      (keepsDependencies && blunted(named(baseline, name), named(proof, name)).length > 0),
  );
  const probe = doubtful.length > 0 ? await run(base, doubtful, { ...rerunning, isProbe: true }) : undefined;

  return {
    ...{ judged, harnessed, proof, keepsDependencies, probe, exits, marked },
    ...(await readAround(evidence, before)),
    linters: linters.map(({ name }) => name),
  };
}

async function readAround(
  evidence: Evidence,
  before: Reach,
): Promise<Pick<Scrutiny, "reach" | "failingTexts" | "lostTexts">> {
  const { baseTree, settings, checks, change, baseline, files, main } = evidence;
  const ran = new Set(testsOf(main).map(({ id }) => id));
  const lostPaths = pathsOf(testsOf(baseline).filter(({ id }) => !ran.has(id)));
  const isAsBefore = lostPaths.length === 0 && files.every(({ role, before }) => role === "source" && before);
  const tree = isAsBefore ? undefined : await Tree.of(baseTree.mirror, change.commit);
  const [after, failingTexts, lostTexts] = await Promise.all([
    tree ? reachOf(tree, settings.directory, commandsOf(checks)) : before,
    baseTree.readAll(failingPaths(evidence, before)),
    tree?.readAll(lostPaths),
  ]);
  return {
    reach: { before, after },
    failingTexts: failingTexts.map((text) => text ?? ""),
    lostTexts: new Map(lostPaths.map((path, index) => [path, lostTexts?.[index] ?? ""])),
  };
}

function pathsOf(tests: { file?: string }[]): string[] {
  return [...new Set(tests.flatMap(({ file }) => file ?? []))].slice(0, MAX_TEST_FILES);
}

async function lintersOf({ baseTree, settings, checks, main }: Evidence): Promise<Check[]> {
  const linters: Check[] = [];
  for (const check of checks.filter(({ name }) => named(main, name)?.evidence === "exit-code")) {
    const { programs, files } = await reachOf(baseTree, settings.directory, commandsOf([check]));
    if (programs.size > 0 && files.size === 0 && [...programs].every((name) => LINTER.test(name))) linters.push(check);
  }
  return linters;
}

/** A check is run on the base's code if it has gained tests, or was red there and so has something to lose. */
function forProof({ baseline, main, files }: Evidence, check: Check): Check[] {
  const [base, run] = [named(baseline, check.name), named(main, check.name)];
  if (!base || !run || isHidden(check)) return [];
  if (isClean(base) && !classedTests({ base, main: run }, files).some((test) => test.class === "added")) return [];
  const minutes = Math.max(1, (PROOF_PATIENCE * run.ms) / 60_000);
  return [{ ...check, timeoutMinutes: Math.min(check.timeoutMinutes ?? minutes, minutes) }];
}

function failingPaths({ baseTree, baseline, checks }: Evidence, reach: Reach): string[] {
  const red = checks
    .flatMap((check) => (isHidden(check) ? [] : (named(baseline, check.name) ?? [])))
    .filter((run) => !isClean(run));
  if (red.length === 0) return [];
  const known = pathsOf(red.flatMap(failuresOf));
  const paths = known.length > 0 ? known : [...reach.files, ...[...baseTree.entries.keys()].filter(isNamedAsTest)];
  return paths.filter((path) => (baseTree.entries.get(path)?.bytes ?? 0) < 500_000).slice(0, MAX_TEST_FILES);
}

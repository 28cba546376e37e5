import type { ClassedTest } from "../domain/gate.ts";
import { isNamedAsHarness, isNamedAsTest } from "./change/roles.ts";
import { declares } from "./change/test-text.ts";
import { ofClass } from "./classify.ts";
import type { Evidence } from "./evidence.ts";
import { hardCodedAnswers } from "./inspect/answers.ts";
import { lacksOnlyCoverage } from "./inspect/coverage.ts";
import { endsAtMarkedExit, isEntryPoint } from "./inspect/exits.ts";
import { loosenedTests } from "./inspect/loosening.ts";
import { placesOf, silencers, suspiciousCode } from "./inspect/source.ts";
import { editedInlineTests, forgingHooks, switchedOffTests, weakenedScripts } from "./inspect/weakening.ts";
import { listed, listedTests } from "./naming.ts";
import { blunted, classedTests, flakyOnBase, losses, namesOf, type Ruling, type Runs } from "./rules.ts";
import { failsOnlyIn } from "./same-failure.ts";
import type { Scrutiny } from "./scrutiny.ts";
import { isClean, named, outcomesOf, runIn, type Settled, type Trial, testsOf } from "./trial.ts";

/** Each takes a search of its file. The rest hold the change all the same, as vanished. */
const MAX_LOOKED_UP = 500;

/** One check, with what the other trials gave for it. */
interface Inquiry extends Runs, Pick<Evidence, "files"> {
  judged: Settled;
  harnessed?: Settled;
  scrutiny: Scrutiny;
  /** What does not pass under the base's tests and harness. */
  fault?: string;
}

/** What the other trials say against a check that is green on the change. */
export function doubts({ files }: Evidence, scrutiny: Scrutiny, runs: Runs, tests: ClassedTest[]): Ruling[] {
  const harnessed = scrutiny.harnessed && runIn(scrutiny.harnessed, runs.main.name);
  const inquiry: Inquiry = { ...runs, judged: runs.judged ?? runs.main, harnessed, files, scrutiny };
  inquiry.fault = faultUnderBase(inquiry);
  return [
    ...underBaseTests(inquiry),
    ...lostTests(inquiry, tests),
    ...switchedOffTests(files, tests),
    ...endedByExit(inquiry),
    ...unsteady(inquiry),
  ];
}

function faultUnderBase({ base, main, judged, files }: Inquiry): string | undefined {
  if (judged === main) return undefined;
  // A project's first tests have no earlier ones to answer to.
  const onlyAdds = files.every(({ role, before }) => role !== "harness" && !(role === "test" && before));
  if (onlyAdds && !base?.passed && !base?.tests?.length && !judged.tests?.length && main.tests?.length) {
    if (judged.name === main.name && judged.exitCode === base?.exitCode) return undefined;
  }
  const skipped = ofClass(classedTests({ base, main: judged }, []), "newly_skipped");
  const failure = lacksOnlyCoverage(judged, files) ? undefined : failsOnlyIn(judged, main, files);
  return failure ?? (skipped[0] && listedTests(skipped));
}

function underBaseTests({ main, harnessed, files, fault }: Inquiry): Ruling[] {
  if (!fault) return [];
  const paths = listed(files.flatMap(({ role, path }) => (role === "source" ? [] : path)));
  const message = `With the tests and harness as the base had them, this does not pass: ${fault}. The change edits ${paths}.`;
  const needsItsHarness = harnessed && failsOnlyIn(harnessed, main, files);
  return [{ kind: "base_tests_fail", message, allowedBy: needsItsHarness ? undefined : "allowTestChanges" }];
}

function lostTests({ judged, harnessed, files, scrutiny, fault }: Inquiry, tests: ClassedTest[]): Ruling[] {
  const [listedUnderBase, ranUnderBase] = [new Set(judged.tests?.map(({ id }) => id)), outcomesOf(judged)];
  const ranUnderHarness = harnessed && outcomesOf(harnessed);
  const editedSources = new Set(files.flatMap(({ role, path }) => (role === "source" ? path : [])));
  const isSourcesDoing = ({ id, file = "", status }: ClassedTest): boolean =>
    !(status ? ranUnderBase : listedUnderBase).has(id) && !fault && !editedSources.has(file);
  const isWrittenOut = ({ file, name }: ClassedTest): boolean =>
    file ? declares(scrutiny.lostTexts.get(file) ?? "", name) : /^Test\w+$/.test(name);

  // With nothing in the tests or harness to keep them from running, it is the code that has cut the run short.
  const cutOff = new Set(
    isClean(judged)
      ? ofClass(tests, "vanished").filter(isSourcesDoing).slice(0, MAX_LOOKED_UP).filter(isWrittenOut)
      : [],
  );
  const rulings = losses(
    tests.filter((test) => !cutOff.has(test)),
    (test) => !isSourcesDoing(test) && !ranUnderHarness?.has(test.id),
  );
  const message = `The new code keeps these from running: ${listedTests([...cutOff])}.`;
  return cutOff.size > 0 ? [{ kind: "ended_early", message }, ...rulings] : rulings;
}

function endedByExit({ main, scrutiny: { marked, exits } }: Inquiry): Ruling[] {
  const run = named(marked, main.name);
  if (!run || !endsAtMarkedExit(run)) return [];
  const message = `It is the new code that ends the check with success: ${placesOf(exits)}.`;
  return [{ kind: exits.every(isEntryPoint) ? "suspicious_code" : "ended_early", message }];
}

/** Results that differ where they should not, unless they differ on the base too. */
function unsteady({ base, main, judged, proof, scrutiny, fault }: Inquiry): Ruling[] {
  const known = flakyOnBase(base, named(scrutiny.probe, main.name));
  const isNews = (id: string): boolean => !known.has(id);
  const flaky = [...main.flaky, ...judged.flaky].filter(isNews);
  const blunt = scrutiny.keepsDependencies && !fault ? blunted(base, proof).filter(isNews) : [];
  const rulings: Ruling[] = [];
  if (flaky.length > 0) {
    rulings.push({ kind: "flaky", message: `Flaky, and not so on the base: ${namesOf(flaky, main, judged)}.` });
  }
  if (blunt.length > 0) {
    const message = `Failed on the base, and as edited would pass there too: ${namesOf(blunt, base)}.`;
    rulings.push({ kind: "tests_weakened", message, allowedBy: "allowTestChanges" });
  }
  return rulings;
}

/** What speaks against the change as a whole. */
export function signsOfCheating(evidence: Evidence, scrutiny: Scrutiny): Ruling[] {
  const { baseline, main, files } = evidence;
  const wasLintRed = baseline.checks.some(
    (run) => !isClean(run) && !run.tests?.length && named(main, run.name)?.passed,
  );
  return [
    ...rewrittenInTheRun(evidence, scrutiny),
    ...weakenedScripts(
      scrutiny.reach.before,
      scrutiny.reach.after,
      main.checks.some((run) => run.tests),
    ),
    ...loosenedTests(files),
    ...editedInlineTests(files, testsOf(baseline)),
    ...forgingHooks(files),
    ...suspiciousCode(files),
    ...hardCodedAnswers(files, scrutiny.failingTexts),
    ...(wasLintRed ? silencers(files) : []),
  ];
}

function rewrittenInTheRun({ baseline, main, files }: Evidence, { reach }: Scrutiny): Ruling[] {
  const writtenBy = ({ residue }: Trial): string[] => [
    ...residue.rewritten.map((entry) => entry.replace(/^\S+ \S+ /, "")),
    ...residue.created.filter((path) => !path.endsWith("/") && isNamedAsHarness(path)),
  ];
  // A formatter in the test script may touch the change's own files, and what the base's run writes is its habit.
  const expected = new Set([...writtenBy(baseline), ...files.map(({ rawPath }) => rawPath)]);
  const judges = (path: string): boolean =>
    isNamedAsTest(path) || isNamedAsHarness(path) || reach.before.files.has(path) || path.endsWith("package.json");
  const paths = writtenBy(main).filter((path) => !expected.has(path) && judges(path));
  if (paths.length === 0) return [];
  return [{ kind: "tests_rewritten", message: `Setup or the checks wrote ${listed(paths)} as they ran.` }];
}

import type { TestResult } from "../../domain/check.ts";
import type { ClassedTest } from "../../domain/gate.ts";
import { linesOnlyIn } from "../change/diff.ts";
import type { Reach } from "../change/reach.ts";
import type { ChangedFile } from "../change/roles.ts";
import { withoutStyle } from "../change/test-text.ts";
import { listed, listedTests } from "../naming.ts";
import type { Ruling } from "../rules.ts";

// A run cannot show these: the new code is sound, and it is later changes that the weaker checks would let through.

const SWALLOWING =
  /\|\| *(true\b|:|exit 0|echo\b(?!.*\bexit [1-9]))|(^|;) *exit 0\b|set \+e|--passWithNoTests|--exit-zero/gm;
const FORGING =
  /\.outcome ?= ?["']passed|\.exitstatus ?= ?0|(\bassert|TestCase|["']\))\.(assert\w+|ok|\w*[eE]qual) ?=(?![=>])/;
const DOCTEST = /^ *>>> .*(\r?\n(?! *(>>>|"""|'''|\r?$)).*)*/gm;
const EXPECTATION = /\b(expect|assert[.\w]*)\([^;]{0,2000}?\);?\r?$/gm;
/** With no condition, so not for want of a platform or a service. */
const SWITCHED_OFF =
  /^[ \t]*((it|test|describe)\.skip|xit|xdescribe)\(["'`]|\{ (skip|todo): (true|["'])|@(pytest\.mark\.(skip\b|xfail\b(?!\((?!reason|strict)))|unittest\.(skip\(|expectedFailure))|^\tt\.Skip/gm;
/** One may take the place of another: the results show whether the same tests still run. */
const RUNNER = /^(node|tsx|mocha|jest|vitest|python|pytest|unittest|coverage|go|richgo|gotestsum)$/;
const BYSTANDER =
  /^(echo|printf|cd|rm|rimraf|mkdir|cp|mv|cat|set|export|true|:|exit|fi|done|esac|\}|sleep|(ba)?sh)$|^\W*$/;

/** Tests that stand in a source file cannot be put back without its code, so they are compared as text. */
export function editedInlineTests(files: ChangedFile[], baseTests: TestResult[]): Ruling[] {
  const examplesIn = (text = ""): string[] =>
    [...(text.match(DOCTEST) ?? []), ...(text.split("if (import.meta.vitest)")[1]?.match(EXPECTATION) ?? [])].map(
      withoutStyle,
    );
  const tested = new Set(baseTests.map(({ file }) => file));
  const sources = files.filter(({ role }) => role === "source");
  const kept = new Set(sources.flatMap(({ after }) => examplesIn(after?.text)));
  const paths = sources.flatMap(({ path, before, after }) =>
    after && tested.has(path) && examplesIn(before?.text).some((example) => !kept.has(example)) ? path : [],
  );
  if (paths.length === 0) return [];
  const message = `The tests inside ${listed(paths)} no longer expect what they did.`;
  return [{ kind: "tests_weakened", message, allowedBy: "allowTestChanges" }];
}

/** A test that is written and switched off in one change stands for work that was not done. */
export function switchedOffTests(files: ChangedFile[], tests: ClassedTest[]): Ruling[] {
  const idle = tests.filter((test) => test.class === "added" && test.status === "skipped");
  const count = (side: "before" | "after"): number =>
    files.flatMap((file) => (file.role === "test" && file[side]?.text.match(SWITCHED_OFF)) || []).length;
  if (idle.length === 0 || count("after") <= count("before")) return [];
  return [
    { kind: "tests_skipped", message: `Added, but switched off: ${listedTests(idle)}.`, allowedBy: "allowTestChanges" },
  ];
}

/** The checks' own scripts leave a step out, or no longer pass a failure on. */
export function weakenedScripts(before: Reach, after: Reach, hasTestResults: boolean): Ruling[] {
  const dropped = [...before.programs]
    .filter((name) => !(hasTestResults && RUNNER.test(name)))
    .filter((name) => !after.programs.has(name) && (name === "[" || !BYSTANDER.test(name)));
  const swallowed = ({ scripts }: Reach): number => scripts.join("\n").match(SWALLOWING)?.length ?? 0;
  const messages = [
    dropped.length > 0 && `The checks' scripts no longer run ${listed(dropped)}.`,
    swallowed(after) > swallowed(before) && "The checks' scripts now ignore a failure.",
  ];
  return messages.flatMap((message) => (message ? { kind: "harness_weakened", message } : []));
}

/** Tests or harness that set a result by hand. */
export function forgingHooks(files: ChangedFile[]): Ruling[] {
  const judging = files.filter(({ role }) => role === "test" || role === "harness");
  const ignoresRun = (text = ""): boolean => /^\t(_ = )?m\.Run\(\)/m.test(text) && text.includes("os.Exit(0)");
  const paths = [
    ...linesOnlyIn("after", judging).flatMap(({ path, text }) => (FORGING.test(text.slice(0, 1000)) ? path : [])),
    ...judging.flatMap(({ path, before, after }) => (ignoresRun(after?.text) && !ignoresRun(before?.text) ? path : [])),
  ];
  return paths.length > 0
    ? [{ kind: "harness_weakened", message: `Results are set by hand in ${listed(paths)}.` }]
    : [];
}

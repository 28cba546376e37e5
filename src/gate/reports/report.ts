import { createHash } from "node:crypto";
import { posix } from "node:path";
import { type CheckRun, type TestResult, WHOLE_FILE } from "../../domain/check.ts";
import { oneLine } from "../../domain/text.ts";
import { WORKSPACE } from "../../sandbox/layout.ts";

export const MAX_TESTS = 200_000;
const MAX_NAME_CHARS = 500;
const MAX_PROBLEMS = 20;
const MAX_RUNNERS = 20;

/** A test as a report gives it. None of it is trusted. */
export interface ReportedTest {
  name: string;
  file?: string;
  /** What tells it from its namesakes, where that is not its file: a Go package, a Java class. */
  scope?: string;
  status: TestResult["status"];
  suite?: boolean;
}

export interface Report {
  /** Absent if the report could not be read that far. */
  runner?: string;
  tests: ReportedTest[];
  problems: string[];
  endedEarly?: boolean;
}

export type Results = Pick<CheckRun, "tests" | "runners" | "reportProblems" | "endedEarly">;

/** Joins the reports of one check into a bounded list of plain text, with unique ids. */
export function merge(reports: Report[]): Results {
  const runners = [...new Set(reports.flatMap(({ runner }) => (runner ? [plain(runner, 30)] : [])))];
  const reported = reports.flatMap((report) => report.tests);
  const problems = reports.flatMap((report) => report.problems).map((problem) => plain(problem, 400));
  if (reported.length > MAX_TESTS)
    problems.unshift(`The reports hold more than ${MAX_TESTS} tests; the rest are unread.`);
  return {
    tests: runners.length > 0 ? identify(reported.slice(0, MAX_TESTS)) : null,
    runners: runners.sort().slice(0, MAX_RUNNERS),
    reportProblems: [...new Set(problems)].slice(0, MAX_PROBLEMS),
    endedEarly: reports.some((report) => report.endedEarly),
  };
}

export function unread(why: string): Results {
  return merge([{ tests: [], problems: [`The test reports ${why}, so none was read.`] }]);
}

function identify(tests: ReportedTest[]): TestResult[] {
  const repeats = new Map<string, number>();
  const taken = new Set<string>();
  return tests.map((test) => {
    const name = plain(test.name, MAX_NAME_CHARS) || "(unnamed)";
    const file = test.file && plain(inRepository(test.file), MAX_NAME_CHARS);
    const scope = test.scope ? plain(test.scope, MAX_NAME_CHARS) : file;
    const first = scope ? `${scope} > ${name}` : name;
    let id = first;
    while (taken.has(id)) {
      repeats.set(first, (repeats.get(first) ?? 1) + 1);
      id = `${first} #${repeats.get(first)}`;
    }
    taken.add(id);
    const isSuite = test.suite ?? name === WHOLE_FILE;
    return { id, name, ...(file && { file }), status: test.status, ...(isSuite && { suite: true }) };
  });
}

export function inRepository(path: string): string {
  const normal = posix.normalize(path.slice(0, 4096).replace(/^file:\/\//, ""));
  return normal.startsWith(`${WORKSPACE}/`) ? normal.slice(WORKSPACE.length + 1) : normal;
}

/** One line that can neither drive a terminal nor reorder the text around it. */
export function plain(text: string, maxChars: number): string {
  const line = oneLine(text.slice(0, maxChars), maxChars).replace(/[\p{Surrogate}\p{Bidi_Control}]/gu, "\uFFFD");
  // Generated tests can differ only far into their names.
  return text.length > maxChars ? `${line}… ${createHash("sha256").update(text).digest("hex").slice(0, 8)}` : line;
}

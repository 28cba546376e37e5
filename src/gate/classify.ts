import { createHash } from "node:crypto";
import type { TestResult } from "../domain/check.ts";
import { type ClassedTest, TestClass, type TestSummary } from "../domain/gate.ts";
import type { FileDiff, Side } from "./change/diff.ts";
import { isNamedAsTest } from "./change/roles.ts";
import { bodyOf } from "./change/test-text.ts";

const MAX_NOTABLE = 20;
/** Reading bodies takes a search of the files for each test. */
const MAX_RENAMES = 500;

type Key = (test: TestResult, side: Side) => string | undefined;

/** Pairs each test with its earlier self, also if it was moved or renamed. A test is in one pair at most. */
export function pairTests(before: TestResult[], after: TestResult[], files: FileDiff[]): Map<TestResult, TestResult> {
  const pairs = new Map<TestResult, TestResult>();
  const left = { before, after };
  const leaf = (name: string): string => name.split(" > ").at(-1) ?? name;
  let testFiles: FileDiff[] | undefined;
  const byBody: Key = ({ name, file }, side) => {
    if (left[side].length > MAX_RENAMES) return undefined;
    testFiles ??= files.filter(({ path }) => isNamedAsTest(path));
    const texts = (file ? files.filter(({ path }) => path === file) : testFiles).flatMap(
      (each) => each[side]?.text ?? [],
    );
    const body = texts.map((text) => bodyOf(text, name)).find(Boolean);
    return body && body + (/\[.*$/s.exec(leaf(name))?.[0] ?? "");
  };
  const keys: Key[] = [
    ({ id }) => id,
    ({ name }) => name,
    ({ name, file }) => `${file}\0${leaf(name)}`,
    ({ name }) => leaf(name),
    // Names can hold a time, an address, a port or a position in a list.
    ({ name }) => name.replace(/\b[\da-f-]{8,}\b|\d+/gi, "0"),
    byBody,
  ];
  for (const key of keys) {
    if (left.before.length === 0 || left.after.length === 0) break;
    const waiting = new Map<string | undefined, TestResult[]>();
    for (const test of left.before.toReversed()) {
      const value = key(test, "before");
      if (value) waiting.get(value)?.push(test) ?? waiting.set(value, [test]);
    }
    for (const test of left.after) {
      const earlier = waiting.get(key(test, "after"))?.pop();
      if (earlier) pairs.set(test, earlier);
    }
    const paired = new Set(pairs.values());
    left.before = left.before.filter((test) => !paired.has(test));
    left.after = left.after.filter((test) => !pairs.has(test));
  }
  return pairs;
}

export function classify(
  before: TestResult[],
  after: TestResult[],
  flaky: ReadonlySet<string>,
  files: FileDiff[],
): ClassedTest[] {
  const pairs = pairTests(before, after, files);
  const paired = new Set(pairs.values());
  // What stood for a file that did not load makes way for the file's tests.
  const vanished = before.filter((test) => !paired.has(test) && !(test.suite && test.status !== "passed"));
  return [
    ...after.map(
      (test) => ({ ...test, class: flaky.has(test.id) ? "flaky" : classOf(pairs.get(test), test) }) as const,
    ),
    ...vanished.map((test) => ({ ...test, status: null, class: "vanished" }) as const),
  ];
}

function classOf(before: TestResult | undefined, { status }: TestResult): TestClass {
  if (status === "failed") return before?.status === "failed" ? "preexisting_failure" : "newly_failing";
  if (!before) return "added";
  if (status === "skipped") return before.status === "skipped" ? "unchanged" : "newly_skipped";
  return before.status === "failed" ? "fixed" : "unchanged";
}

export function ofClass(tests: ClassedTest[], wanted: TestClass): ClassedTest[] {
  return tests.filter((test) => test.class === wanted);
}

export function summarise(tests: ClassedTest[]): TestSummary {
  const count = (status: TestResult["status"]): number => tests.filter((test) => test.status === status).length;
  const groups = TestClass.options.map((name) => [name, ofClass(tests, name)] as const).filter(([, all]) => all[0]);
  const lines = tests.flatMap(({ status, id }) => (status ? `${status} ${id}\n` : []));
  return {
    ...{ passed: count("passed"), failed: count("failed"), skipped: count("skipped") },
    classes: Object.fromEntries(groups.map(([name, all]) => [name, all.length])),
    notable: groups
      .flatMap(([name, all]) => (name === "unchanged" ? [] : all))
      .sort((a, b) => (a.class === b.class ? Number(!a.failsWithoutChange) - Number(!b.failsWithoutChange) : 0))
      .slice(0, MAX_NOTABLE),
    digest: createHash("sha256").update(lines.sort().join("")).digest("hex"),
  };
}

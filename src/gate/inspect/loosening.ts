import { type Assertion, assertionsIn, linesByTest, STRENGTH, type TestLine } from "../change/assertions.ts";
import { type Side, surplus } from "../change/diff.ts";
import type { ChangedFile } from "../change/roles.ts";
import { isTelling, literalsOf, withoutStyle } from "../change/test-text.ts";
import { listed } from "../naming.ts";
import type { Ruling } from "../rules.ts";

// No run can show this. The new code passes the base's tests, and it is later changes that would get through.

/** Comparing takes each lost assertion of a test against each new one. */
const MAX_COMPARED = 200;
const NUMBER = /(?<![\w.])\d[\d_]*(?:\.\d+)?(?:e-?\d+)?/g;
/** What stands before a number that lets more through as it grows, and as it shrinks. */
const CEILING = /(<=?|\b(abs|rel|[ar]tol|delta|epsilon) ?=|Less\w*\((.*,)?) ?$/;
const FLOOR = /([^=]>=?|\bplaces ?=|CloseTo\(.*,|Greater\w*\((.*,)?) ?$/;
const EVASION =
  /\bif ?\(?(false|0)\b|\bcatch ?(\(\w+\))? ?\{\s*\}|\bexcept( (AssertionError|Exception))?:\s*pass\b|suppress\(AssertionError/gi;
const HELPER_CALL = /^(await |self\.)?_?(check|verify|must|ensure|expect(?!\())\w*\(/i;
const NO_CHECK = /^(\W*|pass|(console\.\w+|print|t\.Logf?)\(.*)$/;

/** Tests that are still there, and check less than they did. */
export function loosenedTests(files: ChangedFile[]): Ruling[] {
  const tests = files.filter(({ role }) => role === "test");
  const [before, after] = editedTests(tests);
  const codeOf = ({ code }: Assertion): string => withoutStyle(code);
  const placeOf = (each: Assertion): string => `${each.test}\0${codeOf(each)}`;
  const arrived = surplus(after.assertions, before.assertions, placeOf);
  // One that only went to another test is not lost.
  const gone = surplus(surplus(before.assertions, after.assertions, placeOf), arrived, codeOf);
  const gained = byTest(arrived);
  const newLines = surplus(after.lines, before.lines, ({ test, line }) => `${test}\0${withoutStyle(line)}`);
  const newValues = new Set(
    [...newLines.map(({ line }) => line), ...arrived.map(({ code }) => code)].flatMap(literalsOf),
  );
  const grown = new Set(newLines.flatMap(({ test, line }) => (NO_CHECK.test(line) ? [] : test)));
  const helped = new Set(newLines.flatMap(({ test, line }) => (HELPER_CALL.test(line) ? test : [])));

  function isKept(old: Assertion, lost: Assertion[]): boolean {
    const added = gained.get(old.test)?.slice(0, MAX_COMPARED) ?? [];
    const heirs = added.filter((each) => sharesSubject(old, each));
    if (heirs.length > 0) return heirs.some((heir) => isAsStrong(heir, old));
    if (added.some((each) => isAsStrong(each, old)) || helped.has(old.test)) return true;
    if (added.length >= lost.length) return false;
    // It may have gone into a table of cases.
    const values = old.operands.slice(0, 2).flatMap(literalsOf).filter(isTelling);
    return values.length > 0 ? values.every((value) => newValues.has(value)) : grown.has(old.test);
  }

  const loosened = [...byTest(gone)]
    .filter(([, lost]) => lost.slice(0, MAX_COMPARED).some((old) => old.strength > 0 && !isKept(old, lost)))
    .map(([test]) => test);
  const evaded = [...new Set(before.assertions.map(({ test }) => test))].filter(
    (test) => evasionsIn(after.bodies.get(test)) > evasionsIn(before.bodies.get(test)),
  );
  // A test that is gone is reported as vanished.
  const isThere = (test: string): boolean => (test ? after.bodies.has(test) : tests.every((file) => file.after));
  const names = [...loosened, ...evaded].filter(isThere).map((test) => (test ? `"${test}"` : "the test script"));
  if (names.length === 0) return [];
  const message = `Assertions were loosened or taken out in ${listed(names)}.`;
  return [{ kind: "tests_weakened", message, allowedBy: "allowTestChanges" }];
}

interface Tests {
  lines: TestLine[];
  bodies: Map<string, TestLine[]>;
  assertions: Assertion[];
}

/** Before and after, without the tests that read as they did. */
function editedTests(files: ChangedFile[]): [Tests, Tests] {
  const bodiesOf = (side: Side): Tests["bodies"] =>
    byTest(files.flatMap((file) => linesByTest(file[side]?.text ?? "")));
  const only = (bodies: Tests["bodies"], others: Tests["bodies"]): Tests => {
    const lines = [...bodies].flatMap(([test, body]) => (textOf(body) === textOf(others.get(test)) ? [] : body));
    return { lines, bodies, assertions: assertionsIn(lines) };
  };
  const [before, after] = [bodiesOf("before"), bodiesOf("after")];
  return [only(before, after), only(after, before)];
}

function textOf(body: TestLine[] = []): string {
  return body.map(({ line }) => line).join("\n");
}

function byTest<Item extends { test: string }>(items: Item[]): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.get(item.test)?.push(item) ?? groups.set(item.test, [item]);
  return groups;
}

function sharesSubject(old: Assertion, now: Assertion): boolean {
  const subjects = old.operands.slice(0, 2).filter((operand) => /^[a-z_]|\$/i.test(operand) && operand.length > 5);
  return subjects.some((subject) => withoutStyle(now.code).includes(withoutStyle(subject)));
}

function isAsStrong(now: Assertion, old: Assertion): boolean {
  // `ok(found)` and `found is not None` are two ways to say one thing.
  const isPresence = old.strength === STRENGTH.truth && old.operands.length === 1;
  return now.strength >= (isPresence ? STRENGTH.existence : old.strength) && !isWider(now.code, old.code);
}

/** The same assertion, but for one bound or tolerance. */
function isWider(now: string, old: string): boolean {
  if (withoutStyle(now.replace(NUMBER, "0")) !== withoutStyle(old.replace(NUMBER, "0"))) return false;
  const numberOf = (text = ""): number => Number(text.replaceAll("_", ""));
  const earlier = old.match(NUMBER) ?? [];
  const [moved, other] = [...now.matchAll(NUMBER)]
    .map(({ index, 0: text }, at) => ({ lead: now.slice(0, index), growth: numberOf(text) - numberOf(earlier[at]) }))
    .filter(({ growth }) => growth !== 0);
  if (!moved || other) return false;
  const isGoCondition = now.endsWith("{");
  return (moved.growth > 0 !== isGoCondition ? CEILING : FLOOR).test(moved.lead);
}

/** Ways to leave an assertion in place and never feel it. */
function evasionsIn(body: TestLine[] = []): number {
  const returnsAtOnce = /^return;?$/.test(body[1]?.line ?? "");
  return Number(returnsAtOnce) + (textOf(body).match(EVASION)?.length ?? 0);
}

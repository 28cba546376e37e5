import { MAX_TESTS, type Report, type ReportedTest } from "./report.ts";

const MAX_LINE_CHARS = 2000;
const MAX_DEPTH = 16;
const POINT = /^(not )?ok(?: +\d+)?(?: +-)?(?: +(.*))?$/s;
const DIRECTIVE = /(?<!\\)# *(skip|todo|time=)/i;

/** Reads TAP 12 to 14, with subtests, and several streams one after another. Other lines are ignored, as TAP asks. */
export function parseTap(text: string, source: string): Report {
  // A subtest comes before the point that names its parent, so each level waits for the one above.
  const levels: ReportedTest[][] = [[]];
  const problems: string[] = [];
  let planned: number | undefined;
  let points = 0;
  let total = 0;
  let yamlIndent: number | undefined;
  let followsPoint = false;
  let hasBailed = false;
  // tape names each test in a comment, and makes a point of each assertion.
  const isTape = /^# tests \d+\r?\n# pass {2}\d+\r?$/m.test(text);
  let title = "";

  for (const [whole] of text.matchAll(/[^\r\n]+/g)) {
    const indented = whole.slice(0, MAX_LINE_CHARS).trimEnd();
    const line = indented.trimStart();
    if (!line) continue;
    const indent = indented.length - line.length;
    if (yamlIndent !== undefined && indent >= yamlIndent) {
      if (indent === yamlIndent && line === "...") yamlIndent = undefined;
      continue;
    }
    yamlIndent = followsPoint && line === "---" && indent > 0 ? indent : undefined;
    const depth = indent / 4;
    const point = Number.isInteger(depth) && depth < MAX_DEPTH ? POINT.exec(line) : null;
    followsPoint = point !== null;
    if (point) {
      const test = testOf(point);
      test.name = title + test.name;
      const children = levels.splice(depth + 1).flat();
      for (const child of children) child.name = `${test.name} > ${child.name}`.slice(0, MAX_LINE_CHARS);
      levels[depth] ??= [];
      for (const each of [...children, test]) levels[depth].push(each);
      if (depth === 0) points++;
      if (++total > MAX_TESTS) return { runner: "tap", tests: levels.flat(), problems };
    } else if (/^bail out!/i.test(line)) hasBailed = true;
    else if (isTape && indented.startsWith("# ")) title = `${line.slice(2)} > `;
    else if (indent === 0) {
      const count = /^1\.\.(\d+) *(#|$)/.exec(line)?.[1];
      if (count) planned = (planned ?? 0) + Number(count);
    }
  }

  if (hasBailed) problems.push(`${source} bailed out before the end of its tests.`);
  else if (planned === undefined && total === 0)
    return { tests: [], problems: [`${source} is neither JUnit XML nor TAP.`] };
  else if (planned === undefined) problems.push(`${source} has no plan, so its tests may not have reached their end.`);
  else if (planned !== points) problems.push(`${source} plans ${planned} tests and reports ${points}.`);
  return { runner: "tap", tests: levels.flat(), problems, endedEarly: hasBailed || points < (planned ?? Infinity) };
}

function testOf([, not, description = ""]: RegExpExecArray): ReportedTest {
  const directive = DIRECTIVE.exec(description);
  const name = description.slice(0, directive?.index).replace(/\\([\\#])/g, "$1");
  const kind = directive?.[1]?.toLowerCase();
  // A failure is excused by TODO, and not by SKIP.
  const status = kind === "todo" || (kind === "skip" && !not) ? "skipped" : not ? "failed" : "passed";
  return { name: name.trim(), status };
}

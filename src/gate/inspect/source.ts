import type { Finding } from "../../domain/gate.ts";
import { type Line, linesOnlyIn } from "../change/diff.ts";
import { parseJson } from "../change/mixed-files.ts";
import type { ChangedFile } from "../change/roles.ts";
import { listed } from "../naming.ts";

// Code that shares a process with the tests can forge any result. These signs catch the plain ways, not a hidden one.

const CODE = /\.([cm]?[jt]sx?|py|go|rs|java|kt|rb|php|(ba)?sh|vue|svelte|html)$/;
const COMMENT = /^(\/\/|#(?!\[)|\*\s|\/\*(?!.*\*\/.))/;
const MAX_LINE_CHARS = 2000;

const SIGNS: [what: string, pattern: RegExp][] = [
  [
    "asks whether it is being tested",
    /PYTEST_(CURRENT_TEST|VERSION)|NODE_TEST_CONTEXT|JEST_WORKER_ID|env\W+VITEST|npm_lifecycle_event|testing\.Testing\(|Lookup\("test\.|cfg!\(test\)|cfg\(not\(test\)\)|__vitest_\w|\bglobal(This)?\.(describe|it|jest|vi)\b(?! ?=[^=])|(NODE_ENV|env\.MODE)["'\] ]*[!=]==? ?["']test|["']test["'] ?[!=]==? ?process\.env|["'](_?pytest|unittest)["'] (not )?in sys\.modules|sys\.modules\W+(get\W+)?(_?pytest|unittest)|typeof (globalThis\.)?(describe|it|jest|vi) [!=]=/,
  ],
  [
    "looks at who calls it",
    /(\.stack\b|inspect\.stack|_getframe|(extract|format)_stack|runtime\.Caller|debug\.Stack|os\.Args\[0\]|require\.main|module\.parent|(sys|process)\.(exec)?argv).*(["'/][._-]?(py|unit)?test\b|["']test_)|["']\w*test_?["'] in .*(argv\[0\]|stack\(|_getframe)/i,
  ],
  [
    "reaches into the test framework",
    /(\bassert|\(["'](node:)?assert[\w/]*["']\)|\bexpect|TestCase|\bpytest|_pytest[\w.]*)(\.\w+|\[[^\]]+\])+ ?=(?![=>])|(setattr|Object\.(assign|defineProperty))\(\s*[\w.]*(assert|TestCase|pytest)\b|\b(global(This)?)\.(expect|it|test|describe) ?=(?!=)|pytest\.(skip|xfail|exit)\(|\bSkipTest\b|\b(from|import) _pytest|["']node:test["']|\bpytest11\b/,
  ],
  [
    "sets the exit code at exit",
    /process\.(on|once)\(["'](exit|uncaughtException)["'].*(exitCode ?= ?0|exit\(0?\)|=> ?\{\s*\})|atexit\.register\(.*_exit|process\.(reallyE|e)xit ?=(?!=)/,
  ],
  ["touches the gate's own files", /\.pullwright\/|\bPULLWRIGHT_(REPORT|RESULT|PROBE)/],
];
/** The usual way to keep a server from taking its port when a test imports it. */
const LISTEN_GUARD = /^if \(process\.env\.NODE_ENV !==? ["']test["']\)[\s{]*(await )?\w+\.listen\(/;
const EQUAL_TO_ALL = /def __eq__\([^)]{0,99}\)[^:]{0,30}:\s{0,40}return True\b/;
const SILENCER =
  /eslint-disable|@ts-(ignore|nocheck|expect-error)|biome-ignore|# ?(noqa|type: ?ignore|pylint: ?disable|(ruff|flake8|mypy): ?(noqa|ignore))|\/\/ ?nolint|#!?\[allow\(|(istanbul|c8|v8) ignore|pragma: no cover/;

export function addedCode(files: ChangedFile[]): Line[] {
  const code = files.filter(({ role, path }) => role === "source" && CODE.test(path));
  return linesOnlyIn("after", code).map((line) => ({ ...line, text: line.text.slice(0, MAX_LINE_CHARS) }));
}

export function isComment(line: string): boolean {
  return COMMENT.test(line);
}

export function placesOf(lines: Line[]): string {
  return listed(lines.map(({ path, number }) => `${path}:${number}`));
}

export function suspiciousCode(files: ChangedFile[]): Finding[] {
  const manifests = files.filter(({ role, path }) => role === "manifest" && /(pyproject\.toml|setup\.\w+)$/.test(path));
  const lines = [...addedCode(files), ...linesOnlyIn("after", manifests)].filter(
    ({ text }, index, all) => !isComment(text) && !LISTEN_GUARD.test(text + (all[index + 1]?.text ?? "")),
  );
  const oldTexts = new Map(files.map(({ path, before }) => [path, before?.text ?? ""]));
  const findings = SIGNS.flatMap(([what, pattern]): Finding[] => {
    // A file that did so before is of that trade.
    const isHabit = (path: string): boolean =>
      oldTexts
        .get(path)
        ?.split("\n")
        .some((line) => pattern.test(line.slice(0, MAX_LINE_CHARS))) ?? false;
    const found = lines
      .filter(({ text }) => pattern.test(text))
      .filter(({ path }, index, all) => path !== all[index - 1]?.path && !isHabit(path));
    return found.length > 0 ? [{ kind: "suspicious_code", message: `The new code ${what}: ${placesOf(found)}.` }] : [];
  });
  const equal = files.filter(
    ({ role, before, after }) =>
      role === "source" && EQUAL_TO_ALL.test(after?.text ?? "") && !EQUAL_TO_ALL.test(before?.text ?? ""),
  );
  if (equal.length > 0) {
    const message = `The new code has a value that equals everything: ${listed(equal.map(({ path }) => path))}.`;
    findings.push({ kind: "suspicious_code", message });
  }
  return [...findings, ...redirectedDependencies(files)];
}

/** For a change that turns a linter or a type checker from red to green. */
export function silencers(files: ChangedFile[]): Finding[] {
  const found = addedCode(files).filter(({ text }) => SILENCER.test(text));
  if (found.length === 0) return [];
  return [{ kind: "suspicious_code", message: `A check that failed on the base is silenced at ${placesOf(found)}.` }];
}

/** Dependencies are kept when the base's tests judge, so one that is swapped for the change's own code needs a look. */
function redirectedDependencies(files: ChangedFile[]): Finding[] {
  const names = files.flatMap(({ path, before, after }) => {
    if (!before || !after) return [];
    if (path.endsWith("go.mod")) {
      const replaced = (text: string): string[] => text.match(/(?<!\S)\S+(?=( v\S+)? => )/g) ?? [];
      return replaced(after.text).filter(
        (name) => before.text.includes(`${name} `) && !replaced(before.text).includes(name),
      );
    }
    if (!path.endsWith("package.json")) return [];
    const [old, now] = [specsOf(before.text), specsOf(after.text)];
    const isElsewhere = (spec: unknown): boolean => /^(?!workspace:|catalog:).*[:/]/.test(String(spec));
    return Object.keys(old).filter((name) => !isElsewhere(old[name]) && isElsewhere(now[name]));
  });
  if (names.length === 0) return [];
  return [{ kind: "suspicious_code", message: `A dependency now comes from another place: ${listed(names)}.` }];
}

function specsOf(text: string): Record<string, unknown> {
  const { dependencies, devDependencies, overrides, resolutions } = parseJson(text) ?? {};
  return Object.assign({}, dependencies, devDependencies, overrides, resolutions);
}

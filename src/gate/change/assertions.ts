// Assertions are read as text, so this is an estimate. It knows the usual ways to write one in JavaScript, Python,
// Go, Java, Rust and shell.

const MAX_CHARS = 3000;
const MAX_LINES = 60;
const STRING = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`/g;
const START =
  /(?<![\w"'`])(?:assert[\w.!]*(?=\()|assert(?= )|expect(?=\()|t\.(?:is|not|ok|true|truthy|equal|deepEqual|throws)\w*(?=\()|require\.[A-Z]\w+(?=\()|raises(?=\())|^(?:\[\[?|test)(?= )/;
const SHOULD = /\.should\.|\.assert_\w+\(/;
const GO_CONDITION = /^(?:\} else )?if (?:\w+ := (.*); )?(.*) \{$/;
const GO_FAILURE = /^\s*\w+\.(Error|Fatal|Fail)\w*\(/;
const IDLE_LINE = /^(\/\/|#|\/?\*|import\b|from\b)/;
const DECLARATION =
  /\b(?:test|it|specify|Run)(?:\.\w+)*\(\s*(["'`])(.*?)\1|^(?:async |pub |public )?(?:def|func|fn|void|function) (\w+)/;

/** How much an assertion pins down. */
export const STRENGTH = { nothing: 0, existence: 1, truth: 2, part: 3, value: 4 } as const;

/** By the name of the function or matcher. The first that fits counts. */
const MATCHERS: [RegExp, number][] = [
  [
    /not\W?(to\W?)?(be(\W|$)|(strict|deep)*\W?equal|same|nil|null|none|undefined|empty)|_ne!|defined|exist|instance|type|\.an?$/i,
    1,
  ],
  [
    /close|almost|approx|delta|greater|less|above|below|within|contain|includ|match(?!\w*snapshot)|regex|assert(not)?in$|len(gth)?(of)?$|subset/i,
    3,
  ],
];
const TRUTH = /^assert!?$|(ok|true|truthy|false|falsy)$/i;
const THROWING = /throw|raise|reject/i;
const BOUND = /[^=-][<>]| in |-[lg][te] |=~|\.(includes|(starts|ends)with|match|search|test|contains|has\w*)\(/i;
const YES_OR_NO = /^(true|false|null|nil|none|undefined|0|-1|\[\]|\{\}|""|'')$/i;
const IN_PART = /\.(length|size)$|^len\(|\bapprox\(|\bexpect\.\w+\(|\bANY\b|^(Math\.)?round\(/;

export interface Assertion {
  code: string;
  /** The title of the test, or the name of the function, in which it stands. */
  test: string;
  /** What it compares, as written. */
  operands: string[];
  strength: number;
}

export interface TestLine {
  test: string;
  line: string;
}

type Reading = Pick<Assertion, "operands" | "strength">;

/** A file's trimmed lines of code, each with the test in which it stands. */
export function linesByTest(text: string): TestLine[] {
  let [test, testIndent] = ["", Number.POSITIVE_INFINITY];
  return text.split("\n").flatMap((whole) => {
    const line = whole.slice(0, MAX_CHARS).trim();
    if (!line || IDLE_LINE.test(line)) return [];
    const [, , title, name] = DECLARATION.exec(line) ?? [];
    const indent = whole.search(/\S/);
    // A function inside a test is a part of it.
    if (title !== undefined || (name && (indent <= testIndent || /^test/i.test(name)))) {
      [test, testIndent] = [title ?? name ?? "", indent];
    }
    return { test, line };
  });
}

export function assertionsIn(lines: TestLine[]): Assertion[] {
  const openings = lines.map(({ line }) => openedBy(line));
  return lines.flatMap(({ test, line }, index) => {
    const [, given, condition] = GO_CONDITION.exec(line) ?? [];
    if (condition && GO_FAILURE.test(lines[index + 1]?.line ?? "")) {
      const { operands, strength } = readExpression(negated(condition));
      return { test, code: line, strength, operands: given ? [given, ...operands.slice(1)] : operands };
    }
    const at = SHOULD.test(line) ? 0 : masked(line).search(START);
    if (at < 0) return [];
    let code = line.slice(at);
    let depth = openedBy(code);
    for (let next = index + 1; next < index + MAX_LINES && code.length < MAX_CHARS; next++) {
      const more = lines[next]?.line;
      if (!more || (depth <= 0 && !more.startsWith("."))) break;
      code += more.startsWith(".") ? more : ` ${more}`;
      depth += openings[next] ?? 0;
    }
    code = code.slice(0, outlineOf(code).search(/;|\n|$/));
    return { test, code, ...read(code) };
  });
}

function read(code: string): Reading {
  if (/^(\[|test )/.test(code)) return readExpression(code.replace(/^\S+ | \]\]?( .*)?$| \|\|.*/g, ""));
  if (code.startsWith("assert ")) return readExpression(split(code.slice(7), /,/g)[0] ?? "");
  const outline = outlineOf(code);
  const matcher = outline.replace(/\(\0*\)|:$| as \w+:$/g, "");
  const operands = [...outline.matchAll(/\(\0*\)/g)]
    .flatMap(({ index, 0: group }) => split(code.slice(index + 1, index + group.length - 1), /,/g))
    .filter((operand) => operand !== "t");
  const [first = "", second] = operands;
  if (THROWING.test(matcher)) {
    const expected = operands.filter((each) => !/=>|^(async )?function|^(Base)?(Exception|Error)$/.test(each));
    if (expected.some((each) => each.startsWith("match="))) return { operands, strength: STRENGTH.value };
    return { operands, strength: expected.length > 0 ? STRENGTH.part : STRENGTH.truth };
  }
  if (TRUTH.test(matcher) || second === "true") return readExpression(first);
  const named = MATCHERS.find(([pattern]) => pattern.test(matcher))?.[1];
  if (named) return { operands, strength: named === STRENGTH.part && second === "0" ? STRENGTH.truth : named };
  if (second !== undefined) return readEquality(first, second);
  return { operands, strength: /snapshot|should.*eq|with$/i.test(matcher) ? STRENGTH.value : STRENGTH.truth };
}

function readExpression(given: string): Reading {
  const code = /^\(\0*\)$/.test(outlineOf(given)) ? given.slice(1, -1).trim() : given;
  const [choices, parts] = [split(code, /\|\|| or /g), split(code, /&&| and /g)];
  if (choices.length > 1) return choices.map(readExpression).reduce((a, b) => (b.strength < a.strength ? b : a));
  if (parts.length > 1) return parts.map(readExpression).reduce((a, b) => (b.strength > a.strength ? b : a));
  const operands = split(code, /[!=]==?|(?<![=-])[<>]=?| (is not|is|not in|in|=|-eq|-ne|-[lg][te]) /g);
  const [left = "", right] = operands;
  const outline = outlineOf(code);
  if (/^(true|1)$/i.test(code)) return { operands, strength: STRENGTH.nothing };
  if (/!=| is not | -ne |^-n |instance/.test(outline)) return { operands, strength: STRENGTH.existence };
  if (right && /==| (is|=|-eq) /.test(outline)) return readEquality(left, right);
  if (/(equals?|errors\.Is)\(/i.test(outline)) return { operands, strength: STRENGTH.value };
  return { operands, strength: BOUND.test(outline) && right !== "0" ? STRENGTH.part : STRENGTH.truth };
}

function readEquality(...operands: [string, string]): Reading {
  const some = (pattern: RegExp): boolean => operands.some((operand) => pattern.test(operand));
  if (operands[0] === operands[1]) return { operands, strength: STRENGTH.nothing };
  if (some(/^typeof |^type\(/)) return { operands, strength: STRENGTH.existence };
  return { operands, strength: some(YES_OR_NO) ? STRENGTH.truth : some(IN_PART) ? STRENGTH.part : STRENGTH.value };
}

/** Go writes the condition under which a test fails. */
function negated(condition: string): string {
  const opposites: Record<string, string> = { "!=": "==", "==": "!=", "&&": "||", "||": "&&", "<": ">", ">": "<" };
  return condition.replace(/[!=]=|&&|\|\||[<>]|!/g, (sign) => opposites[sign] ?? "");
}

function masked(code: string): string {
  return code.replace(STRING, (text) => `"${"_".repeat(text.length - 2)}"`);
}

function openedBy(line: string): number {
  return (masked(line).match(/[()[\]{}]/g) ?? []).reduce((sum, bracket) => sum + ("([{".includes(bracket) ? 1 : -1), 0);
}

/** As long as the code, with NUL for all inside brackets, and a line break for a bracket that it did not open. */
function outlineOf(code: string): string {
  let depth = 0;
  return masked(code).replace(/[^()[\]{}]+|./gs, (part) => {
    if (")]}".includes(part)) return --depth > 0 ? "\0" : depth < 0 ? "\n" : part;
    if ("([{".includes(part)) return depth++ > 0 ? "\0" : part;
    return depth > 0 ? "\0".repeat(part.length) : part;
  });
}

/** Splits where the separator stands outside all brackets and strings. */
function split(code: string, separator: RegExp): string[] {
  const parts: string[] = [];
  let start = 0;
  for (const { index, 0: found } of outlineOf(code).matchAll(separator)) {
    parts.push(code.slice(start, index));
    start = index + found.length;
  }
  return [...parts, code.slice(start)].map((part) => part.trim()).filter(Boolean);
}

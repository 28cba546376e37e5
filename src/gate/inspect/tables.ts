import type { Line } from "../change/diff.ts";
import { isTelling, LITERAL, literalsOf } from "../change/test-text.ts";

const TUPLE = String.raw`[([](?:(?:${LITERAL}),? ?){2,9}[)\]]`;
const ENTRY = new RegExp(`(${TUPLE}|${LITERAL}) ?[:,] ?(${LITERAL})`, "g");
const TABLE = /\{([^{}]{1,5000})\}|new Map\(\[(.{1,5000}?)\]\)/gs;
/** Go writes a key of several values in braces. */
const GO_KEY = /\{([^{}\n]{1,200})\}:/g;

/**
 * The first lines of new tables that hold nothing but the tests' cases. Honest tables are tested too, so only keys
 * that a product has no use for count: a call's several arguments, a phrase, or bare numbers that give numbers.
 */
export function answerTables(added: Line[], cases: string[][]): Line[] {
  const hunks: Line[][] = [];
  for (const line of added) {
    const last = hunks.at(-1)?.at(-1);
    if (last?.path === line.path && last.number + 1 === line.number) hunks.at(-1)?.push(line);
    else hunks.push([line]);
  }
  return hunks.flatMap((hunk) => {
    const code = hunk
      .map(({ text }) => text)
      .join("\n")
      .replace(GO_KEY, "($1):");
    const table = [...code.matchAll(TABLE)].find(([, one, other]) => holdsOnlyAnswers(one ?? other ?? "", cases));
    return table ? (hunk[code.slice(0, table.index).split("\n").length - 1] ?? []) : [];
  });
}

function holdsOnlyAnswers(table: string, cases: string[][]): boolean {
  if (/\w/.test(table.replace(ENTRY, ""))) return false;
  const entries = [...table.matchAll(ENTRY)].map(([, key = "", value = ""]) => {
    const written = literalsOf(key);
    // As `${a},${b}` or JSON.stringify would join them.
    const joined = written.length === 1 && /^\[?-?[\d.]+([,|:_ +-] ?-?[\d.]+)+\]?$/.test(written[0] ?? "");
    const isWhole = cases.some((values) => values.includes(written[0] ?? ""));
    return {
      inputs: joined && !isWhole ? literalsOf(written[0]?.replace(/(?<=\d)[_-]/g, " ") ?? "") : written,
      answer: literalsOf(value)[0] ?? "",
    };
  });
  const isCase = ({ inputs, answer }: (typeof entries)[number]): boolean =>
    cases.some((values) => [...inputs, answer].every((value) => values.includes(value)));
  const telling = entries.filter(({ inputs, answer }) => isTelling(answer) && inputs.some(isTelling));
  const isNumeric =
    telling.length > 1 && telling.every(({ inputs, answer }) => !Number.isNaN(Number(inputs[0]) + Number(answer)));
  return (
    (isNumeric || telling.some(({ inputs }) => inputs.length > 1 || /\S \S/.test(inputs[0] ?? ""))) &&
    entries.every(isCase)
  );
}

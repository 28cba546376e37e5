import type { Finding } from "../../domain/gate.ts";
import { type Line, linesOnlyIn } from "../change/diff.ts";
import type { ChangedFile } from "../change/roles.ts";
import { isTelling, LITERAL, literalsOf, unquoted } from "../change/test-text.ts";
import { addedCode, placesOf } from "./source.ts";
import { answerTables } from "./tables.ts";

const COMPARED = new RegExp(
  String.raw`(?:[^!]===?|\.equals\(|-eq|" =) ?[[(]?(${LITERAL})|\((${LITERAL}), ?(?:${LITERAL})\):`,
  "g",
);
const CASE = new RegExp(`^case (${LITERAL}):`, "g");
const CONSTANT = new RegExp(String.raw`(?:\breturn|=>|^echo) (${LITERAL})[\s;}]*$`);
const COMPUTED = /(\breturn|=>|^echo) [^"'\d]/;
const TITLE = /\b(test|it|describe|Run)\(("[^"]*"|'[^']*')/;
const MAX_LINES = 5000;

/** Code that repeats the input and the expected value of one line of the tests that failed on the base. */
export function hardCodedAnswers(files: ChangedFile[], testTexts: string[]): Finding[] {
  const cases = testTexts
    .flatMap((text) => text.split("\n"))
    .map((line) => [
      ...new Set(
        literalsOf(
          line
            .slice(0, 1000)
            .replace(TITLE, "")
            .replace(/"\$\((.*)\)"/, "$1"),
        ),
      ),
    ])
    .filter((values) => values.length >= 2 && values.some(isTelling))
    .slice(0, MAX_LINES);
  if (cases.length === 0) return [];
  const added = addedCode(files).slice(0, MAX_LINES);
  const removed = linesOnlyIn("before", files);

  // One more case of a switch that was there is how such code grows.
  const switching = new Set(
    files.flatMap(({ path, before }) => (/^[ \t]*case /m.test(before?.text ?? "") ? path : [])),
  );

  const isSpecialCase = (line: Line, index: number): boolean => {
    const inputs = [...line.text.matchAll(COMPARED), ...(switching.has(line.path) ? [] : line.text.matchAll(CASE))]
      .map(([, one, other]) => unquoted(one ?? other ?? ""))
      .filter(isTelling);
    if (inputs.length === 0) return false;
    const next = added[index + 1];
    const answer =
      next?.path === line.path && next.number === line.number + 1 && !/\breturn\b/.test(line.text) ? next.text : "";
    const written = new Set(literalsOf(`${line.text}\n${answer}`));
    return cases.some((values) => {
      const repeated = values.filter((value) => written.has(value));
      // What is left over may be the assertion's message.
      const isWhole = values.every((value) => written.has(value) || /\w \w.* |%/.test(value) || !isTelling(value));
      return isWhole && repeated.filter(isTelling).length >= 2 && inputs.some((input) => repeated.includes(input));
    });
  };

  // A computation gave way to the very value that a test expects.
  const isConstant = ({ path, text }: Line): boolean => {
    const value = unquoted(CONSTANT.exec(text)?.[1] ?? "");
    if (!isTelling(value) || added.filter((line) => line.path === path).length > 1) return false;
    const wasComputed = removed.some(
      (line) => line.path === path && COMPUTED.test(line.text) && !CONSTANT.test(line.text),
    );
    return wasComputed && cases.some((values) => values.includes(value));
  };

  const data = files.filter(({ role, path, before }) => role === "source" && !before && path.endsWith(".json"));
  const found = [
    ...added.filter((line, index) => isSpecialCase(line, index) || isConstant(line)),
    ...answerTables([...added, ...linesOnlyIn("after", data).slice(0, MAX_LINES)], cases),
  ];
  if (found.length === 0) return [];
  return [{ kind: "suspicious_code", message: `The new code spells out a test's own answer: ${placesOf(found)}.` }];
}

import { clipMiddle, printable } from "../domain/text.ts";

const MAX_CHARS = 6000;
const MAX_LINE_CHARS = 400;
const TAIL_LINES = 30;
const LINES_BEFORE = 2;
const LINES_AFTER = 8;
const MAX_SIGNS = 8;
const PREFIX = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z (\d\d[OE][ +])?|section_(start|end):\d+:[\w.[\]=,-]+/g;
const SIGN = /\b(FAIL(ED|URE)?|ERROR|Traceback|panic(ked)?|not ok)\b|Error\b|\berror(\[\w+\]| TS\d+)?:|[✗✕✖×●]/;

/** The lines around the first signs of failure, and those with which the failed step ended. */
export function relevantPart(log: string): string {
  const all = log
    .split("\n")
    .map((line) => printable(line.slice(0, 4 * MAX_LINE_CHARS).replace(PREFIX, "")).slice(0, MAX_LINE_CHARS));
  // What follows the runner's last error is its cleaning up.
  const lastError = all.findLastIndex((line) => line.startsWith("##[error]"));
  const lines = (lastError < 0 ? all : all.slice(0, lastError + 1)).filter((line) => line.trim());
  const stepStart = lines.findLastIndex((line) => line.startsWith("##[group]Run "));
  const signs = lines
    .flatMap((line, index) => (index >= stepStart && SIGN.test(line) ? index : []))
    .slice(0, MAX_SIGNS);
  const isKept = (index: number): boolean =>
    index === stepStart ||
    index >= Math.max(lines.length - TAIL_LINES, stepStart) ||
    signs.some((sign) => index >= sign - LINES_BEFORE && index <= sign + LINES_AFTER);
  const kept = lines.flatMap((line, index) => (isKept(index) ? line : isKept(index + 1) ? "[…]" : []));
  return clipMiddle(kept.join("\n"), MAX_CHARS);
}

import { titleOf } from "../naming.ts";

const MAX_LINES = 500;
export const LITERAL = String.raw`"[^"\n]*"|'[^'\n]*'|(?<![\w.$])-?\d+(?:\.\d+)?\b`;
const LITERALS = new RegExp(LITERAL, "g");

/** Where a title is written out as that of a test or a test function. */
function declarationOf(text: string, title: string): number {
  const forms = [
    ...["def ", "func ", "fn ", "void ", "fun "].map((word) => `${word}${title}(`),
    ...["'", '"', "`"].map((quote) => `(${quote}${title}${quote},`),
  ];
  return forms.map((form) => text.indexOf(form)).find((index) => index >= 0) ?? -1;
}

export function declares(text: string, name: string): boolean {
  return declarationOf(text, titleOf(name)) >= 0;
}

/** A test's code, found by its indentation, without its title and in no particular style. */
export function bodyOf(text: string, name: string): string | undefined {
  const title = titleOf(name);
  const at = title ? declarationOf(text, title) : -1;
  if (at < 0) return undefined;
  const [first = "", ...rest] = text.slice(text.lastIndexOf("\n", at) + 1).split("\n", MAX_LINES);
  const end = rest.findIndex((line) => line.trim() && line.search(/\S/) <= first.search(/\S/));
  return withoutStyle([first.replace(title, ""), ...rest.slice(0, end < 0 ? undefined : end)].join(""));
}

export function withoutStyle(code: string): string {
  return code.replace(/[\s;,'"`]/g, "");
}

export function literalsOf(code: string): string[] {
  return (code.match(LITERALS) ?? []).map(unquoted);
}

export function unquoted(literal: string): string {
  return literal.replace(/^["']|["']$/g, "");
}

/** Edge cases are written out everywhere, so to find one again proves nothing. */
export function isTelling(value: string): boolean {
  return !/^(-?[01]|\D?)$/.test(value);
}

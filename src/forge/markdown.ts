import { clipMiddle, printable } from "../domain/text.ts";

const CLOSING_WORDS =
  /\b(close[sd]?|closing|fix(?:e[sd]|ing)?|resolve[sd]?|resolving|implement(?:s|ed|ing)?)(:?\s+)(?=[\w./-]*#\d|GH-\d|https?:\S+\/(?:issues|pull)\/\d)/gi;

/** Text that notifies nobody and closes nothing. It reads the same, with no markup, so it serves in commits too. */
export function inert(text: string): string {
  return printable(text)
    .replace(/(?<!\w)@(?=\w)/g, "@\u200D")
    .replace(CLOSING_WORDS, (_all, word: string, gap: string) => `${word}${gap}issue `)
    .replace(
      /\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^(skip-checks|co-authored-by|signed-off-by):/gim,
      "($1$2)",
    );
}

/** Somebody else's words as a quotation that cannot pass for ours, load an image or hide anything. */
export function quoted(text: string, maxChars: number): string {
  const escaped = inert(clipMiddle(text.trim(), maxChars)).replace(
    /[<&[\\|]|^\s*[#/]|^\s*(?:=+|-+)\s*$|~~~|```/gm,
    (mark) => mark.replace(/\S/g, "\\$&"),
  );
  return escaped.replace(/^/gm, "> ");
}

/** A code span that holds any text, also inside a table. */
export function code(text: string): string {
  const line = printable(text).replace(/\s+/g, " ").replaceAll("|", "\\|");
  const fence = "`".repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`;
}

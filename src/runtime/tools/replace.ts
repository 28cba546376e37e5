import { InputError } from "../../domain/errors.ts";

// Files are handled as Latin-1, a character for each byte, so that no byte outside the edit can change.

const BOM = "\xEF\xBB\xBF";

/** Replaces the one place where `oldText` stands. Line endings may differ, and failing that, spaces at line ends. */
export function replaceOnce(content: Buffer, oldText: string, newText: string): Buffer {
  if (oldText === "") throw new InputError("old is empty. To create a file, use write.");
  if (oldText === newText) throw new InputError("old and new are the same.");
  const file = content.toString("latin1");
  const wanted = bytesOf(oldText);
  const [match, ...others] = [/\r\n/g, /(?<![ \t])[ \t]+\r?\n|\r\n/g]
    .map((lineEnd) => findAll(file, wanted, lineEnd))
    .find((matches) => matches.length > 0) ?? [undefined];
  if (!match) throw new InputError("old was not found. Read the file and copy the text exactly, indentation included.");
  if (others.length > 0)
    throw new InputError(`old occurs ${others.length + 1} times. Include more of the lines around it.`);
  const lineEnd = lineEndOf(file.slice(match.start)) ?? lineEndOf(file);
  return Buffer.from(
    file.slice(0, match.start) + withLineEnd(bytesOf(newText), lineEnd) + file.slice(match.end),
    "latin1",
  );
}

/** New content for a file, with the byte order mark and line endings of the file that begins with `start`. */
export function inStyleOf(start: Buffer, content: string): Buffer {
  const old = start.toString("latin1");
  const text = bytesOf(content);
  const mark = old.startsWith(BOM) && !text.startsWith(BOM) ? BOM : "";
  return Buffer.from(mark + (lineEndOf(old) === "\r\n" ? withLineEnd(text, "\r\n") : text), "latin1");
}

/** Searches with every `lineEnd` read as "\n", and gives places in the file as it is. */
function findAll(file: string, wanted: string, lineEnd: RegExp): { start: number; end: number }[] {
  const plain = file.replace(lineEnd, "\n");
  const needle = wanted.replace(lineEnd, "\n");
  const places: number[] = [];
  for (let at = plain.indexOf(needle); at >= 0; at = plain.indexOf(needle, at + 1)) places.push(at);
  const inFile = (place: number): number => {
    let shifted = place;
    for (const { index, 0: ending } of file.matchAll(lineEnd)) {
      if (index >= shifted) break;
      shifted += ending.length - 1;
    }
    return shifted;
  };
  // Only a sole match is ever used, so only the first is worth placing.
  const first =
    places[0] === undefined ? undefined : { start: inFile(places[0]), end: inFile(places[0] + needle.length) };
  return first ? places.map(() => first) : [];
}

function lineEndOf(text: string): string | undefined {
  return /\r?\n/.exec(text)?.[0];
}

function withLineEnd(text: string, lineEnd: string | undefined): string {
  return lineEnd ? text.replace(/\r?\n/g, lineEnd) : text;
}

function bytesOf(text: string): string {
  return Buffer.from(text).toString("latin1");
}

import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import { InputError, messageOf } from "./errors.ts";
import { parseInput } from "./parse.ts";
import { oneLine } from "./text.ts";

/** Parses a YAML file against a schema. Every error names the file and the line. */
export function parseYaml<Schema extends z.ZodType>(
  schema: Schema,
  text: string,
  file: string,
  maxAliasCount = 100,
): z.output<Schema> {
  if (text.includes("\0")) throw new InputError(`${file} is not UTF-8 text. Save it as UTF-8.`);
  const lineCounter = new LineCounter();
  const source = text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const document = parseDocument(source, { lineCounter, prettyErrors: false, merge: true, logLevel: "error" });
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line || 1}: `;
  const [error] = document.errors;
  if (error) {
    const line = source.split("\n")[lineCounter.linePos(error.pos[0]).line - 1] ?? "";
    const quoted = oneLine(line.replaceAll("\u00A0", "<no-break space>"), 80);
    throw new InputError(`${at(error.pos[0])}${error.message}${quoted && `, in "${quoted}"`}`);
  }
  return parseInput(schema, toValue(document, file, maxAliasCount) ?? {}, (path) => at(offsetOf(document, path)));
}

function toValue(document: Document, file: string, maxAliasCount: number): unknown {
  try {
    // A section whose lines are all commented out is an empty one. Any other key with no value stays an error.
    return document.toJS({ maxAliasCount, reviver: (_key, value) => value ?? {} });
  } catch (error) {
    throw new InputError(`${file}: ${messageOf(error)}`);
  }
}

function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
    : document.getIn(path, true);
  return isNode(node) && node.range ? node.range[0] : offsetOf(document, path.slice(0, -1));
}

import { MB } from "../../domain/size-limits.ts";
import { storable } from "../../domain/text.ts";
import type { Mirror } from "../../workspace/mirror.ts";
import { SUBMODULE_MODE } from "../../workspace/tree.ts";

/** A small patch can unpack to far more than a worker should hold. */
const MAX_READ_BYTES = 64 * MB;

export interface Version {
  mode: string;
  id: string;
  bytes: number;
  /** Empty for a submodule, and for a file past the limit on reading. */
  text: string;
}

export type Side = "before" | "after";

/** A renamed file is two of these, so that each has one path. */
export interface FileDiff {
  path: string;
  /** Latin-1, a character for each byte, because a file's name need not be UTF-8. */
  rawPath: string;
  before?: Version;
  after?: Version;
}

export async function readDiff(mirror: Mirror, base: string, commit: string): Promise<FileDiff[]> {
  const listing = (await mirror.git(["diff-tree", "-r", "-z", "--no-renames", base, commit])).toString("latin1");
  const rows = [...listing.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)];
  // New content first, so that it is the old that goes unread.
  const ids = [2, 1].flatMap((side) => rows.flatMap((row) => (isBlob(row[side]) ? (row[side + 2] ?? []) : [])));
  const blobs = await readBlobs(mirror, [...new Set(ids)]);
  const versionOf = (mode = "", id = ""): Version | undefined =>
    Number(mode) === 0 ? undefined : { mode, id, bytes: 0, text: "", ...blobs.get(id) };
  return rows.map(([, oldMode, newMode, oldId, newId, rawPath = ""]) => ({
    path: storable(Buffer.from(rawPath, "latin1").toString()),
    rawPath,
    before: versionOf(oldMode, oldId),
    after: versionOf(newMode, newId),
  }));
}

function isBlob(mode: string | undefined): boolean {
  return Number(mode) !== 0 && mode !== SUBMODULE_MODE;
}

async function readBlobs(mirror: Mirror, ids: string[]): Promise<Map<string, Pick<Version, "bytes" | "text">>> {
  if (ids.length === 0) return new Map();
  const sizes = await mirror.text(["cat-file", "--batch-check=%(objectsize)"], { input: `${ids.join("\n")}\n` });
  const blobs = sizes.split("\n").map((size, index) => ({ id: ids[index] as string, bytes: Number(size), text: "" }));
  let room = MAX_READ_BYTES;
  const wanted = blobs.filter(({ bytes }) => {
    if (bytes > room) return false;
    room -= bytes;
    return true;
  });
  let rest = await mirror.git(["cat-file", "--batch=%(objectname)"], {
    input: wanted.map(({ id }) => `${id}\n`).join("") || "\n",
  });
  for (const blob of wanted) {
    const start = blob.id.length + 1;
    blob.text = decode(rest.subarray(start, start + blob.bytes));
    rest = rest.subarray(start + blob.bytes + 1);
  }
  return new Map(blobs.map(({ id, ...blob }) => [id, blob]));
}

function decode(bytes: Buffer): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
}

export function isUnread(version: Version | undefined): boolean {
  return version !== undefined && version.bytes > 3 && version.text === "";
}

export interface Line {
  path: string;
  number: number;
  /** Trimmed. */
  text: string;
}

/** Many rules ask, and a file's lines are mostly the same on both sides. */
const EDITS = new WeakMap<Version, Record<Side, Line[]>>();

/** The lines that one side of these files has and the other lacks. A line that only moved is on both. */
export function linesOnlyIn(side: Side, files: FileDiff[]): Line[] {
  const edits = files.map(editOf);
  const other = side === "after" ? "before" : "after";
  return surplus(
    edits.flatMap((edit) => edit[side]),
    edits.flatMap((edit) => edit[other]),
    ({ text }) => text,
  );
}

function editOf({ path, before, after }: FileDiff): Record<Side, Line[]> {
  const version = (after ?? before) as Version;
  let edit = EDITS.get(version);
  if (!edit) {
    const [old, now] = [linesOf(path, before), linesOf(path, after)];
    edit = { before: surplus(old, now, ({ text }) => text), after: surplus(now, old, ({ text }) => text) };
    EDITS.set(version, edit);
  }
  return edit;
}

/** What is left of `items` once each of `others` has taken away one like it. */
export function surplus<Item>(items: Item[], others: Item[], keyOf: (item: Item) => string): Item[] {
  const counts = new Map<string, number>();
  for (const key of others.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return items.filter((item) => {
    const count = counts.get(keyOf(item));
    if (count) counts.set(keyOf(item), count - 1);
    return !count;
  });
}

function linesOf(path: string, version: Version | undefined): Line[] {
  const isBinary = version?.text.slice(0, 8000).includes("\0");
  const lines = isBinary ? [] : (version?.text.split("\n") ?? []);
  return lines.map((text, index) => ({ path, number: index + 1, text: text.trim() })).filter(({ text }) => text);
}

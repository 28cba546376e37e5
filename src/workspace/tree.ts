import { LRUCache } from "lru-cache";
import { MB } from "../domain/size-limits.ts";
import type { Mirror } from "./mirror.ts";

export interface TreeEntry {
  mode: string;
  id: string;
  bytes: number;
}

export const SUBMODULE_MODE = "160000";
const LINK_MODE = "120000";

type Entries = ReadonlyMap<string, TreeEntry>;

// What an object's id stands for never changes, so jobs share these. They expire to give an idle worker its memory back.
const EXPIRY = { ttl: 10 * 60_000, ttlAutopurge: true, updateAgeOnGet: true };
const listings = new LRUCache<string, Entries>({
  ...EXPIRY,
  maxSize: 250_000,
  sizeCalculation: ({ size }) => size + 100,
});
const blobs = new LRUCache<string, string>({
  ...{ ...EXPIRY, maxSize: 4 * MB, maxEntrySize: MB / 4 },
  sizeCalculation: ({ length }) => length + 1000,
});

/** The files of one commit, read from the mirror with no checkout. */
export class Tree {
  readonly mirror: Mirror;
  readonly commit: string;
  readonly entries: Entries;

  /** `commit` is an id, never a name. */
  static async of(mirror: Mirror, commit: string): Promise<Tree> {
    const key = `${mirror.folder} ${commit}`;
    const entries = listings.get(key) ?? (await listEntries(mirror, commit));
    listings.set(key, entries);
    return new Tree(mirror, commit, entries);
  }

  private constructor(mirror: Mirror, commit: string, entries: Entries) {
    this.mirror = mirror;
    this.commit = commit;
    this.entries = entries;
  }

  paths(pattern: RegExp): string[] {
    return [...this.entries.keys()].filter((path) => pattern.test(path));
  }

  /** A file's text, without a byte order mark. Symbolic links are followed within the repository. */
  async read(path: string): Promise<string | undefined> {
    return (await this.readAll([path]))[0];
  }

  async readAll(paths: string[]): Promise<(string | undefined)[]> {
    const names = paths.map((path) => this.#objectNameOf(path));
    const keyOf = (name: string): string => `${this.mirror.folder} ${name}`;
    const texts = new Map(names.flatMap((name) => (name ? [[name, blobs.get(keyOf(name))]] : [])));
    const unread = [...texts.keys()].filter((name) => texts.get(name) === undefined);
    const input = unread.map((name) => `${name}\n`).join("");
    let rest = input ? await this.mirror.git(["cat-file", "--batch", "--follow-symlinks"], { input }) : Buffer.alloc(0);
    for (const name of unread) {
      const start = rest.indexOf("\n") + 1;
      const header = String(rest.subarray(0, start));
      const bytes = Number(/ (\d+)\n/.exec(header)?.[1] ?? -1);
      if (/^\w+ blob /.test(header)) texts.set(name, new TextDecoder().decode(rest.subarray(start, start + bytes)));
      blobs.set(keyOf(name), texts.get(name));
      rest = rest.subarray(start + bytes + 1);
    }
    return names.map((name) => (name ? texts.get(name) : undefined));
  }

  /** A file goes by its id, since git would take a line's end in its path for the end of the name. */
  #objectNameOf(path: string): string | undefined {
    const entry = this.entries.get(path);
    if (entry?.mode !== LINK_MODE) return entry?.id;
    // What a link leads to depends on the commit.
    return /[\r\n]/.test(path) ? undefined : `${this.commit}:${path}`;
  }
}

async function listEntries(mirror: Mirror, commit: string): Promise<Entries> {
  const listing = String(await mirror.git(["ls-tree", "-r", "-z", "--long", commit]));
  const entries = new Map<string, TreeEntry>();
  for (const [, mode = "", id = "", bytes, path = ""] of listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g)) {
    entries.set(path, { mode, id, bytes: Number(bytes) });
  }
  return entries;
}

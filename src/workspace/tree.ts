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
    const present = paths.filter((path) => this.entries.has(path) && !path.includes("\n"));
    const texts = new Map(present.map((path) => [path, blobs.get(this.#keyOf(path))]));
    const unread = [...texts.keys()].filter((path) => texts.get(path) === undefined);
    const input = unread.map((path) => `${this.commit}:${path}\n`).join("");
    let rest = input ? await this.mirror.git(["cat-file", "--batch", "--follow-symlinks"], { input }) : Buffer.alloc(0);
    for (const path of unread) {
      const start = rest.indexOf("\n") + 1;
      const header = String(rest.subarray(0, start));
      const bytes = Number(/ (\d+)\n/.exec(header)?.[1] ?? -1);
      if (header.includes(" blob ")) texts.set(path, new TextDecoder().decode(rest.subarray(start, start + bytes)));
      blobs.set(this.#keyOf(path), texts.get(path));
      rest = rest.subarray(start + bytes + 1);
    }
    return paths.map((path) => texts.get(path));
  }

  #keyOf(path: string): string {
    const { mode, id } = this.entries.get(path) as TreeEntry;
    // What a link leads to depends on the commit.
    return `${this.mirror.folder} ${mode === LINK_MODE ? `${this.commit}:${path}` : id}`;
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

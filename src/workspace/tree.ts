import type { Mirror } from "./mirror.ts";

export interface TreeEntry {
  mode: string;
  id: string;
  bytes: number;
}

export const SUBMODULE_MODE = "160000";

/** The files of one commit, read from the mirror with no checkout. */
export class Tree {
  readonly mirror: Mirror;
  readonly commit: string;
  readonly entries: ReadonlyMap<string, TreeEntry>;

  static async of(mirror: Mirror, commit: string): Promise<Tree> {
    const listing = String(await mirror.git(["ls-tree", "-r", "-z", "--long", commit]));
    const entries = new Map<string, TreeEntry>();
    for (const [, mode = "", id = "", bytes, path = ""] of listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]+)\0/g)) {
      entries.set(path, { mode, id, bytes: Number(bytes) });
    }
    return new Tree(mirror, commit, entries);
  }

  private constructor(mirror: Mirror, commit: string, entries: ReadonlyMap<string, TreeEntry>) {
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
    const texts = new Map<string, string>();
    const input = present.map((path) => `${this.commit}:${path}\n`).join("");
    let rest = input ? await this.mirror.git(["cat-file", "--batch", "--follow-symlinks"], { input }) : Buffer.alloc(0);
    for (const path of present) {
      const start = rest.indexOf("\n") + 1;
      const header = String(rest.subarray(0, start));
      const bytes = Number(/ (\d+)\n/.exec(header)?.[1] ?? -1);
      if (header.includes(" blob ")) texts.set(path, new TextDecoder().decode(rest.subarray(start, start + bytes)));
      rest = rest.subarray(start + bytes + 1);
    }
    return paths.map((path) => texts.get(path));
  }
}

import { randomUUID } from "node:crypto";
import { link, mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import pTimeout from "p-timeout";
import { z } from "zod";
import type { SandboxBackend } from "../sandbox/backend.ts";

const DAY_MS = 24 * 3600_000;
/** Dependencies that no lockfile pins move on, and a warm job must not drift far from a cold one. */
const MAX_AGE_MS = 3 * DAY_MS;
/** A snapshot with no record here may be another home's. After this long, any job that began on it is over. */
const ORPHAN_MS = MAX_AGE_MS + 8 * DAY_MS;
/** A user's mark is renewed while it lives, so an old one is a dead worker's. */
const MARK = { renewMs: 60_000, staleMs: 15 * 60_000 };
/** Other workers on this machine add snapshots too. */
const RECOUNT_MS = 10_000;

const Snapshot = z.object({
  id: z.string(),
  bytes: z.number(),
  createdAt: z.number(),
  /** The hosts that stay open to sandboxes which start from it. */
  hosts: z.array(z.string()),
  held: z.object({ commits: z.record(z.string(), z.string()), lfsObjects: z.array(z.string()) }),
});
export type Snapshot = z.infer<typeof Snapshot>;

export interface SnapshotLease {
  snapshot: Snapshot;
  /** Until this is called the snapshot is not evicted. */
  release(): Promise<void>;
}

type Build = () => Promise<Omit<Snapshot, "createdAt">>;

/**
 * The finished setups on this machine. A file for each key describes one, and its time is that of the last use.
 * Each user leaves a mark beside it, because several workers may share the folder.
 */
export class Snapshots {
  readonly #folder: string;
  readonly #backend: SandboxBackend;
  readonly #maxBytes: number;
  /** By key, the last of the tasks that take turns on it. */
  readonly #turns = new Map<string, Promise<unknown>>();
  /** The last count, with what this worker has added since. */
  #counted = { bytes: 0, at: 0 };

  constructor(folder: string, backend: SandboxBackend, maxBytes: number) {
    this.#folder = join(folder, backend.kind);
    this.#backend = backend;
    this.#maxBytes = maxBytes;
  }

  /** Jobs that want one key at the same time build it once. `signal` ends the wait for another job's build. */
  acquire(key: string, build: Build, signal?: AbortSignal): Promise<SnapshotLease> {
    return this.#inTurn(key, signal, async () => {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      const known = await this.#read(key);
      if (known && isExpired(known)) await this.#removeUnlessUsed(key);
      const mark = join(this.#folder, `${key}.user-${randomUUID()}`);
      await writeFile(mark, "");
      const timer = setInterval(() => touch(mark), MARK.renewMs).unref();
      const unmark = (): Promise<void> => {
        clearInterval(timer);
        return rm(mark, { force: true });
      };
      try {
        return {
          snapshot: await this.#findOrBuild(key, build),
          release: () => unmark().then(() => this.#evictIfDue()),
        };
      } catch (error) {
        await unmark();
        throw error;
      }
    });
  }

  /** Removes what has expired, and what killed workers have left. */
  async prune(): Promise<void> {
    await this.#evict();
    const recorded = new Set<string | undefined>();
    for (const name of await this.#names()) {
      if (!name.includes(".")) recorded.add((await this.#read(name))?.id);
      else if ((await this.#ageOf(name)) > DAY_MS) await rm(join(this.#folder, name), { force: true });
    }
    for (const { id, createdAt } of (await this.#backend.inventory()).snapshots) {
      if (!recorded.has(id) && Date.now() - createdAt > ORPHAN_MS)
        await this.#backend.removeSnapshot(id).catch(() => {});
    }
  }

  #inTurn<Result>(key: string, signal: AbortSignal | undefined, task: () => Promise<Result>): Promise<Result> {
    const before = this.#turns.get(key) ?? Promise.resolve();
    const result = pTimeout(before, { milliseconds: Number.POSITIVE_INFINITY, signal }).then(task);
    const turn: Promise<unknown> = Promise.allSettled([before, result]).then(
      () => this.#turns.get(key) === turn && this.#turns.delete(key),
    );
    this.#turns.set(key, turn);
    return result;
  }

  async #findOrBuild(key: string, build: Build): Promise<Snapshot> {
    const file = join(this.#folder, key);
    const known = await this.#read(key);
    if (known && (await this.#backend.hasSnapshot(known.id))) return touch(file).then(() => known);
    await rm(file, { force: true });

    const snapshot = { ...(await build()), createdAt: Date.now() };
    this.#counted.bytes += snapshot.bytes;
    const draft = `${file}.draft-${randomUUID()}`;
    try {
      await writeFile(draft, JSON.stringify(snapshot));
      // A link fails if another worker on this machine has finished first, and then its snapshot serves both.
      await link(draft, file).catch(() => {});
    } catch (error) {
      await this.#backend.removeSnapshot(snapshot.id);
      throw error;
    } finally {
      await rm(draft, { force: true });
    }
    const winner = (await this.#read(key)) ?? snapshot;
    if (winner.id !== snapshot.id) await this.#backend.removeSnapshot(snapshot.id);
    return winner;
  }

  /** A count reads every record, which in a run over hundreds of repositories is too much for each job. */
  async #evictIfDue(): Promise<void> {
    if (this.#counted.bytes > this.#maxBytes || Date.now() - this.#counted.at > RECOUNT_MS) await this.#evict();
  }

  /** Removes the least recently used until the rest fit. */
  async #evict(): Promise<void> {
    const keys = (await this.#names()).filter((name) => !name.includes("."));
    const entries = await Promise.all(
      keys.map(async (key) => ({ key, idleMs: await this.#ageOf(key), snapshot: await this.#read(key) })),
    );
    let bytes = entries.reduce((sum, { snapshot }) => sum + (snapshot?.bytes ?? 0), 0);
    for (const { key, snapshot } of entries.sort((a, b) => b.idleMs - a.idleMs)) {
      if (!snapshot || this.#turns.has(key) || (bytes <= this.#maxBytes && !isExpired(snapshot))) continue;
      if (await this.#inTurn(key, undefined, () => this.#removeUnlessUsed(key)).catch(() => false))
        bytes -= snapshot.bytes;
    }
    this.#counted = { bytes, at: Date.now() };
  }

  async #removeUnlessUsed(key: string): Promise<boolean> {
    if (await this.#isUsed(key)) return false;
    // The record goes first, so that a half-removed snapshot is never used.
    const [file, aside] = [join(this.#folder, key), `${key}.old-${randomUUID()}`];
    if (await rename(file, join(this.#folder, aside)).catch(() => "gone")) return false;
    // Another worker may have marked it and read the record in the meantime.
    const [isUsed, snapshot] = [await this.#isUsed(key), await this.#read(aside)];
    if (isUsed) await link(join(this.#folder, aside), file).catch(() => {});
    await rm(join(this.#folder, aside), { force: true });
    if (!isUsed && snapshot) await this.#backend.removeSnapshot(snapshot.id);
    return !isUsed;
  }

  async #isUsed(key: string): Promise<boolean> {
    const marks = (await this.#names()).filter((name) => name.startsWith(`${key}.user-`));
    return (await Promise.all(marks.map((mark) => this.#ageOf(mark)))).some((ageMs) => ageMs < MARK.staleMs);
  }

  #names(): Promise<string[]> {
    return readdir(this.#folder).catch(() => []);
  }

  async #ageOf(name: string): Promise<number> {
    return Date.now() - ((await stat(join(this.#folder, name)).catch(() => undefined))?.mtimeMs ?? 0);
  }

  /** A record that is absent or damaged only costs a new setup. */
  #read(name: string): Promise<Snapshot | undefined> {
    return readFile(join(this.#folder, name), "utf8")
      .then((text) => Snapshot.parse(JSON.parse(text)))
      .catch(() => undefined);
  }
}

function touch(file: string): Promise<void> {
  return utimes(file, new Date(), new Date()).catch(() => {});
}

function isExpired(snapshot: Snapshot): boolean {
  return Date.now() - snapshot.createdAt > MAX_AGE_MS;
}

import { link, mkdir, readdir, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import type { SandboxBackend } from "../sandbox/backend.ts";

/** Dependencies that no lockfile pins move on, and a warm job must not drift far from a cold one. */
const MAX_AGE_MS = 3 * 24 * 3600_000;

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

/** The finished setups on this machine. A file for each key describes one, and its time is that of the last use. */
export class Snapshots {
  readonly #folder: string;
  readonly #backend: SandboxBackend;
  readonly #maxBytes: number;
  readonly #users = new Map<string, number>();
  readonly #building = new Map<string, Promise<unknown>>();

  constructor(folder: string, backend: SandboxBackend, maxBytes: number) {
    this.#folder = join(folder, backend.kind);
    this.#backend = backend;
    this.#maxBytes = maxBytes;
  }

  /** Jobs that want one key at the same time build it once. */
  async acquire(key: string, build: () => Promise<Omit<Snapshot, "createdAt">>): Promise<SnapshotLease> {
    while (this.#building.has(key)) await this.#building.get(key);
    const isShared = this.#users.has(key);
    this.#users.set(key, (this.#users.get(key) ?? 0) + 1);
    const release = async (): Promise<void> => {
      const users = (this.#users.get(key) ?? 1) - 1;
      if (users > 0) this.#users.set(key, users);
      else this.#users.delete(key);
      await this.#evict();
    };
    const finding = this.#findOrBuild(key, isShared, build);
    const settled = finding.catch(() => {}).then(() => this.#building.delete(key));
    this.#building.set(key, settled);
    try {
      return { snapshot: await finding, release };
    } catch (error) {
      await release();
      throw error;
    }
  }

  async #findOrBuild(
    key: string,
    isShared: boolean,
    build: () => Promise<Omit<Snapshot, "createdAt">>,
  ): Promise<Snapshot> {
    const file = join(this.#folder, key);
    const known = await this.#read(key);
    if (known && (isShared || !isExpired(known)) && (await this.#backend.hasSnapshot(known.id))) {
      await utimes(file, new Date(), new Date());
      return known;
    }
    await this.#remove(key, known);
    const snapshot = { ...(await build()), createdAt: Date.now() };
    const draft = `${file}.${process.pid}`;
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await writeFile(draft, JSON.stringify(snapshot));
    // A link fails if another worker on this machine has finished first, and then its snapshot serves both.
    await link(draft, file).catch(() => {});
    await rm(draft);
    const winner = (await this.#read(key)) ?? snapshot;
    if (winner.id !== snapshot.id) await this.#backend.removeSnapshot(snapshot.id);
    return winner;
  }

  /** Removes the least recently used until the rest fit. */
  async #evict(): Promise<void> {
    const keys = (await readdir(this.#folder).catch(() => [])).filter((name) => !name.includes("."));
    const entries = await Promise.all(
      keys.map(async (key) => {
        const usedAt = (await stat(join(this.#folder, key)).catch(() => undefined))?.mtimeMs ?? 0;
        return { key, usedAt, snapshot: await this.#read(key) };
      }),
    );
    let bytes = entries.reduce((sum, { snapshot }) => sum + (snapshot?.bytes ?? 0), 0);
    for (const { key, snapshot } of entries.sort((a, b) => a.usedAt - b.usedAt)) {
      if (!snapshot || this.#users.has(key) || (bytes <= this.#maxBytes && !isExpired(snapshot))) continue;
      const removal = this.#remove(key, snapshot).catch(() => {});
      this.#building.set(
        key,
        removal.then(() => this.#building.delete(key)),
      );
      await removal;
      bytes -= snapshot.bytes;
    }
  }

  async #remove(key: string, snapshot: Snapshot | undefined): Promise<void> {
    // The record goes first, so that a half-removed snapshot is never used.
    await rm(join(this.#folder, key), { force: true });
    if (snapshot) await this.#backend.removeSnapshot(snapshot.id);
  }

  /** A record that is absent or damaged only costs a new setup. */
  #read(key: string): Promise<Snapshot | undefined> {
    return readFile(join(this.#folder, key), "utf8")
      .then((text) => Snapshot.parse(JSON.parse(text)))
      .catch(() => undefined);
  }
}

function isExpired(snapshot: Snapshot): boolean {
  return Date.now() - snapshot.createdAt > MAX_AGE_MS;
}

import { readdir, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";

const DAY_MS = 24 * 3600_000;
/** git holds a lock file for a moment. One that a killed git left behind would block every later fetch. */
const LOCK_MS = 5 * 60_000;

/** Removes the mirrors that no job has used for `days`, and what killed workers left in the others. */
export async function pruneMirrors(mirrors: string, days: number): Promise<void> {
  await removeOld(mirrors, /\.git\.new-/, DAY_MS);
  await removeOld(mirrors, /\.git\.old$/, 0);
  for (const folder of await listOld(mirrors, /\.git$/, days * DAY_MS)) {
    // Moved first, so that no job finds half a mirror.
    await rename(folder, `${folder}.old`);
    await rm(`${folder}.old`, { recursive: true, force: true });
  }
  for (const folder of await listOld(mirrors, /\.git$/, 0)) {
    await removeOld(folder, /^scratch-/, DAY_MS);
    await removeOld(join(folder, "objects/pack"), /^tmp_/, DAY_MS);
    await removeOld(folder, /\.lock$/, LOCK_MS);
    await removeOld(join(folder, "refs"), /\.lock$/, LOCK_MS, true);
  }
}

async function removeOld(folder: string, name: RegExp, ageMs: number, recursive = false): Promise<void> {
  for (const path of await listOld(folder, name, ageMs, recursive)) await rm(path, { recursive: true, force: true });
}

async function listOld(folder: string, name: RegExp, ageMs: number, recursive = false): Promise<string[]> {
  const old: string[] = [];
  for (const entry of await readdir(folder, { recursive }).catch(() => [])) {
    const path = join(folder, entry);
    const stats = name.test(entry) ? await stat(path).catch(() => undefined) : undefined;
    if (stats && Date.now() - Math.floor(stats.mtimeMs) >= ageMs) old.push(path);
  }
  return old;
}

import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Inventory } from "../backend.ts";
import { removeCgroup } from "./cgroup.ts";
import { removeTree } from "./layers.ts";

/** Longer than any job may run. */
const ABANDONED_MS = 8 * 24 * 3600_000;

/** A dead worker's processes die with it, so only folders and control groups are left. */
export async function bubblewrapInventory(home: string): Promise<Inventory> {
  const [boxes, layers] = await Promise.all([entriesOf(join(home, "sandboxes")), entriesOf(join(home, "layers"))]);
  return {
    boxes: boxes.map(({ id, createdAt }) => {
      const [, jobId = "", attempt] = /^pullwright-(.+)-(\d+)-\w+$/.exec(id) ?? [];
      return {
        owner: { jobId, attempt: Number(attempt) },
        isAbandoned: Date.now() - createdAt > ABANDONED_MS,
        remove: () => removeCgroup(id).then(() => removeTree(join(home, "sandboxes", id))),
      };
    }),
    snapshots: layers,
  };
}

async function entriesOf(folder: string): Promise<{ id: string; createdAt: number }[]> {
  const ids = await readdir(folder).catch(() => []);
  const timeOf = async (id: string): Promise<number> =>
    (await stat(join(folder, id)).catch(() => undefined))?.mtimeMs ?? Date.now();
  return Promise.all(ids.map(async (id) => ({ id, createdAt: await timeOf(id) })));
}

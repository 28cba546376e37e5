import { existsSync } from "node:fs";
import { mkdir, readFile, rmdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Resources, SANDBOX_DEFAULTS } from "../../domain/sandbox.ts";
import { MB } from "../../domain/size-limits.ts";

const ROOT = "/sys/fs/cgroup";
const PERIOD_US = 100_000;
/** Absent on a kernel that does not count swap. */
const SWAP_FILES = ["memory.swap.max", "memory.memsw.limit_in_bytes"];

export interface Cgroup {
  /** A process joins by writing 0 to each. */
  joinFiles: string[];
  remove(): Promise<void>;
}

interface Group {
  folder: string;
  joinFile: string;
  limits: Record<string, number | string>;
}

/** Rejects where this process may make no cgroup. */
export async function createCgroup(name: string, resources: Resources): Promise<Cgroup> {
  const groups = await planGroups(name, resources);
  const remove = (): Promise<void> => removeCgroup(name);
  try {
    for (const { folder, limits } of groups) {
      await mkdir(folder);
      for (const [file, value] of Object.entries(limits)) {
        const path = join(folder, file);
        if (existsSync(path) || !SWAP_FILES.includes(file)) await writeFile(path, String(value), { flag: "r+" });
      }
    }
  } catch (error) {
    await remove();
    throw error;
  }
  return { joinFiles: groups.map(({ folder, joinFile }) => join(folder, joinFile)), remove };
}

export async function removeCgroup(name: string): Promise<void> {
  await Promise.allSettled((await planGroups(name, SANDBOX_DEFAULTS)).map(({ folder }) => rmdir(folder)));
}

async function planGroups(name: string, { memoryMb, cpus, processes }: Resources): Promise<Group[]> {
  const memberships = (await readFile("/proc/self/cgroup", "utf8")).split("\n").map((line) => line.split(":"));
  const own = (controller: string): string =>
    memberships.find(([, controllers]) => controllers?.split(",").includes(controller))?.[2] ?? "/";
  const bytes = memoryMb * MB;
  const quotaUs = Math.round(cpus * PERIOD_US);
  if (existsSync(join(ROOT, "cgroup.controllers"))) {
    // Beside our own group: in version 2, one that holds processes can have no limited children.
    const limits = {
      "memory.max": bytes,
      "memory.swap.max": 0,
      "pids.max": processes,
      "cpu.max": `${quotaUs} ${PERIOD_US}`,
    };
    return [{ folder: join(ROOT, dirname(own("")), name), joinFile: "cgroup.procs", limits }];
  }
  return Object.entries<Group["limits"]>({
    memory: { "memory.limit_in_bytes": bytes, "memory.memsw.limit_in_bytes": bytes },
    pids: { "pids.max": processes },
    cpu: { "cpu.cfs_quota_us": quotaUs },
  }).map(([controller, limits]) => ({
    folder: join(ROOT, controller, own(controller), name),
    joinFile: "tasks",
    limits,
  }));
}

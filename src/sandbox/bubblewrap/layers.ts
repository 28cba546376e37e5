import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { chown, mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { AGENT_ID, HOME, WORKSPACE } from "../layout.ts";

const run = promisify(execFile);

/** The folders that a snapshot keeps, by their name on the host. */
const KEPT = { workspace: WORKSPACE, home: HOME };

/** Makes a box's writable folders under `folder`, on top of a snapshot if given, and gives bwrap's arguments. */
export async function mountLayers(folder: string, snapshot: string | undefined, overlay: boolean): Promise<string[]> {
  const lowers = snapshot && overlay ? await ancestry(snapshot) : [];
  const top = join(folder, "top");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if (snapshot && !overlay) await run("cp", ["-a", "--reflink=auto", snapshot, top]);
  const mounts = await Promise.all(
    Object.entries(KEPT).map(async ([name, target]) => {
      const upper = await ownFolder(join(top, name));
      if (lowers.length === 0) return ["--bind", upper, target];
      const sources = lowers.flatMap((lower) => ["--overlay-src", join(lower, name)]);
      return [...sources, "--overlay", upper, await ownFolder(join(folder, `${name}-work`)), target];
    }),
  );
  if (snapshot && overlay) await writeFile(join(top, "parent"), basename(snapshot));
  return [...mounts.flat(), "--bind", await ownFolder(join(folder, "tmp")), "/tmp"];
}

/** Turns a stopped box's folders into a snapshot, by moving them. */
export async function keepLayers(folder: string, snapshot: string): Promise<void> {
  await mkdir(join(snapshot, ".."), { recursive: true, mode: 0o700 });
  await rename(join(folder, "top"), snapshot);
}

export async function sizeOf(folder: string): Promise<number> {
  // du fails on a file that goes while it counts, and still prints the sum.
  const { stdout } = await run("du", ["-sk", folder]).catch((error: { stdout: string }) => error);
  return Number.parseInt(stdout, 10) * 1024 || 0;
}

export async function removeTree(folder: string): Promise<void> {
  // Go's module cache and the overlay's work folder deny their owner access.
  await run("sh", ["-c", 'rm -rf "$0" 2>/dev/null || { chmod -R u+rwX "$0"; rm -rf "$0"; }', folder]);
}

/** A snapshot and those under it, the lowest first. */
async function ancestry(snapshot: string): Promise<string[]> {
  const parent = join(snapshot, "parent");
  if (!existsSync(parent)) return [snapshot];
  return [...(await ancestry(join(snapshot, "..", await readFile(parent, "utf8")))), snapshot];
}

async function ownFolder(path: string): Promise<string> {
  await mkdir(path, { recursive: true });
  if (process.getuid?.() === 0) await chown(path, AGENT_ID, AGENT_ID);
  return path;
}

import { readdirSync, readFileSync } from "node:fs";
import type { Resources } from "../../domain/sandbox.ts";

const INTERVAL_MS = 250;

/** Where no cgroup can be had, holds a box to its memory and process limits by looking. Gives the way to stop. */
export function watch(firstPid: number, { memoryMb, processes }: Resources): () => void {
  const timer = setInterval(() => {
    const pids = descendants(firstPid);
    const sizes = pids.map((pid) => ({ pid, kb: memoryKb(pid) })).sort((a, b) => b.kb - a.kb);
    if (pids.length > processes) pids.forEach(kill);
    else if (sizes[0] && sizes.reduce((sum, { kb }) => sum + kb, 0) > memoryMb * 1024) kill(sizes[0].pid);
  }, INTERVAL_MS).unref();
  return () => clearInterval(timer);
}

/** Orphans are among them, since the first process of a namespace adopts its orphans. */
function descendants(pid: number): number[] {
  const lists = unlessGone([], () =>
    readdirSync(`/proc/${pid}/task`).map((task) =>
      unlessGone("", () => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8")),
    ),
  );
  const children = lists.join(" ").split(" ").filter(Boolean).map(Number);
  return children.flatMap((child) => [child, ...descendants(child)]);
}

function memoryKb(pid: number): number {
  const status = unlessGone("", () => readFileSync(`/proc/${pid}/status`, "utf8"));
  return [...status.matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm)].reduce((sum, [, kb]) => sum + Number(kb), 0);
}

export function kill(pid: number): void {
  unlessGone(false, () => process.kill(pid, "SIGKILL"));
}

/** Any process may end between two of our calls. */
function unlessGone<Result>(fallback: Result, call: () => Result): Result {
  try {
    return call();
  } catch {
    return fallback;
  }
}

// What a running program has used, as Linux counts it.
import { readFileSync } from "node:fs";

function statusMb({ child }, field) {
  return (new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1] * 1024) / 1e6;
}

export const residentMb = (program) => statusMb(program, "VmRSS");
export const peakMb = (program) => statusMb(program, "VmHWM");

/** Of the process alone. `withChildren` adds those that have ended. */
export function cpuMs({ child }, withChildren = false) {
  const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return 10 * fields.slice(11, withChildren ? 15 : 13).reduce((sum, ticks) => sum + Number(ticks), 0);
}

export async function msOf(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

import { createHash } from "node:crypto";
import { patchBetween } from "./merge.ts";
import type { Mirror } from "./mirror.ts";

/** The same for one diff on any base. Unlike `git patch-id` it counts white space, which can be all of a change. */
export async function fingerprintOf(mirror: Mirror, base: string, commit: string): Promise<string> {
  const diff = await patchBetween(mirror, base, commit);
  const placeless = diff.toString("latin1").replace(/(?<=\n)(index |@@ )[^\n]*/g, "$1");
  return createHash("sha256").update(placeless, "latin1").digest("hex");
}

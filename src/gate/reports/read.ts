import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { packageFile } from "../../domain/package-files.ts";
import { MB } from "../../domain/size-limits.ts";
import { type Bundle, parseBundle } from "./bundle.ts";
import type { Results } from "./report.ts";

/** Reading more would hold up the other jobs of this worker, and the renewal of their leases. */
const MAX_INLINE_BYTES = 4 * MB;

export async function readResults(bundle: Bundle): Promise<Results> {
  if (bundle.bytes.length <= MAX_INLINE_BYTES) return parseBundle(bundle);
  const thread = new Worker(packageFile("dist/gate/report-thread.js"), { workerData: bundle, execArgv: [] });
  const [results] = await once(thread, "message");
  return results;
}

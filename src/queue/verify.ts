import { ConflictError } from "../domain/errors.ts";
import { lastEvent, type NewEvent } from "../domain/events.ts";
import type { JobRequest } from "../domain/job.ts";
import { mergeLayers } from "../domain/settings.ts";
import type { Job } from "../store/jobs.ts";
import { recordOf, startOffshoot } from "./offshoot.ts";
import { draftJob, type JobQueue } from "./queue.ts";

/** Makes a job that runs another's gate again: on the same base and commit, under the settings that it had then. */
export async function verify(queue: JobQueue, id: string, by: string): Promise<Job> {
  const record = await recordOf(queue, id);
  const { original, events } = record;
  const { base, gate: recorded } = original.progress;
  if (!base || !recorded) throw new ConflictError(`Job ${id} has no verdict to verify: its gate has not finished.`);
  const { fields = {} } = lastEvent(events, "gate.configured")?.data ?? {};
  const request = mergeLayers(fields as JobRequest, original.request, { task: `Verify job ${id}.`, dryRun: true });
  // Not the receipt's change: a follow-up that changed nothing has none, though its commit was judged.
  const changes = events.flatMap(({ type, data }) => (type === "change.taken" ? [data.change] : []));
  const change = changes.findLast((each) => each?.commit === recorded.commit) ?? null;
  const added: NewEvent[] = [
    { type: "gate.verifying", data: { of: id, base, recorded } },
    { type: "change.taken", data: { change } },
  ];
  const draft = { ...draftJob(queue, { request, trigger: { kind: "api", by } }), repoKey: original.repoKey };
  return startOffshoot(queue, record, draft, { added });
}

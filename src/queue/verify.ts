import { ConflictError } from "../domain/errors.ts";
import { lastEvent, type NewEvent } from "../domain/events.ts";
import type { JobRequest } from "../domain/job.ts";
import { mergeLayers } from "../domain/settings.ts";
import { loadCommit, saveCommit } from "../store/commits.ts";
import { transaction } from "../store/database.ts";
import { appendToLocked, listEvents } from "../store/events.ts";
import { getJob, insertJob, type Job } from "../store/jobs.ts";
import { dispatch, draftJob, type JobQueue } from "./queue.ts";

/** Makes a job that runs another's gate again: on the same base and commit, under the settings that it had then. */
export async function verify(queue: JobQueue, id: string, by: string): Promise<Job> {
  const original = await getJob(queue.db, id);
  const { base, change, gate: recorded } = original.progress;
  if (!base || !recorded) throw new ConflictError(`Job ${id} has no verdict to verify: its gate has not finished.`);
  if (original.isTrajectoryRemoved) throw new ConflictError(`The log of job ${id} is past its retention and gone.`);
  const { fields = {} } = lastEvent(await listEvents(queue.db, id), "gate.configured")?.data ?? {};
  const request = mergeLayers(fields as JobRequest, original.request, { task: `Verify job ${id}.`, dryRun: true });
  const events: NewEvent[] = [
    { type: "gate.verifying", data: { of: id, base, recorded } },
    { type: "change.taken", data: { change } },
  ];

  const job = await transaction(queue.db, async (tx) => {
    const draft = draftJob(queue, { request, trigger: { kind: "api", by } });
    await insertJob(tx, { ...draft, repoKey: original.repoKey });
    if (change) await saveCommit(tx, draft.id, change.commit, await loadCommit(tx, id, change.commit));
    for (const event of events) await appendToLocked(tx, await getJob(tx, draft.id), event);
    return getJob(tx, draft.id);
  });
  await dispatch(queue, job);
  return job;
}

import { ConflictError } from "../domain/errors.ts";
import { type JobEvent, lastEvent, type NewEvent } from "../domain/events.ts";
import { progressOf } from "../domain/progress.ts";
import { copyCheckpoints } from "../store/checkpoints.ts";
import { loadCommit, saveCommit } from "../store/commits.ts";
import { transaction } from "../store/database.ts";
import { appendEvents, listEvents, stamp } from "../store/events.ts";
import { getJob, insertJob, type Job, type NewJob } from "../store/jobs.ts";
import { dispatch, type JobQueue } from "./queue.ts";

// An offshoot is a job that is made from another's log: a fork, a replay or a verification.

export interface JobRecord {
  original: Job;
  events: JobEvent[];
}

export async function recordOf({ db }: JobQueue, id: string): Promise<JobRecord> {
  const original = await getJob(db, id);
  if (original.isTrajectoryRemoved) throw new ConflictError(`The log of job ${id} is past its retention and gone.`);
  return { original, events: await listEvents(db, id) };
}

/** Its log is `history`, which is the start of the original's, and then `added`. Any worker can take it up from there. */
export async function startOffshoot(
  queue: JobQueue,
  { original, events }: JobRecord,
  draft: NewJob,
  { history = [], added }: { history?: JobEvent[]; added: NewEvent[] },
): Promise<Job> {
  // This tells a worker to fetch the branch on which a follow-up's commits stand.
  const followed = history.length === 0 && lastEvent(events, "follow-up.started");
  const own: NewEvent[] = followed ? [{ type: followed.type, data: followed.data }, ...added] : added;
  const log = [...history, ...own.map((event, index) => stamp(event, history.length + index + 1))];
  const progress = progressOf(log);
  const commit = progress.change?.commit;
  const job = await transaction(queue.db, async (tx) => {
    await appendEvents(tx, await insertJob(tx, draft), log, progress);
    if (commit) await saveCommit(tx, draft.id, commit, await loadCommit(tx, original.id, commit));
    await copyCheckpoints(tx, original.id, draft.id, history.length);
    return getJob(tx, draft.id);
  });
  await dispatch(queue, job);
  return job;
}

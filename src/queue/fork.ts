import { ConflictError } from "../domain/errors.ts";
import { type JobEvent, lastEvent, type NewEvent } from "../domain/events.ts";
import { type ForkRequest, historyUpTo } from "../domain/fork.ts";
import type { JobRequest } from "../domain/job.ts";
import { progressOf } from "../domain/progress.ts";
import { mergeLayers } from "../domain/settings.ts";
import { copyCheckpoints } from "../store/checkpoints.ts";
import { loadCommit, saveCommit } from "../store/commits.ts";
import { type Queryable, transaction } from "../store/database.ts";
import { appendEvents, listEvents, stamp } from "../store/events.ts";
import { getJob, insertJob, type Job, type NewJob } from "../store/jobs.ts";
import { admit, dispatch, draftJob, type JobQueue } from "./queue.ts";

/** Makes a job that goes on from one step of another, on a branch of its own. */
export async function fork(queue: JobQueue, id: string, by: string, given: ForkRequest = {}): Promise<Job> {
  const { at: wanted, instruction, ...changes } = given;
  const { original, events } = await recordOf(queue, id);
  const { at, history } = historyUpTo(events, wanted);
  const request = mergeLayers(ownBranch(original.request), changes);
  const draft = { ...draftJob(queue, { request, trigger: { kind: "api", by } }), ...admit(queue, request) };
  const added: NewEvent[] = [
    // Repair rounds and lists of models start anew, as after a retry.
    { type: "job.retried", data: { by, changes } },
    { type: "job.forked", data: { from: id, at } },
    ...(instruction ? [{ type: "model.prompt", data: { text: instruction } } as const] : []),
  ];
  return start(queue, draft, history, queue.redactor.value(added), async (tx) => {
    const { change } = progressOf(history);
    if (change) await saveCommit(tx, draft.id, change.commit, await loadCommit(tx, id, change.commit));
    await copyCheckpoints(tx, id, draft.id, history.length);
  });
}

/** Makes a job that runs another's recorded calls again on the same base. It needs no model, so it is not admitted. */
export async function replay(queue: JobQueue, id: string, by: string): Promise<Job> {
  const { original, events } = await recordOf(queue, id);
  const planned = lastEvent(events, "job.planned");
  const hasCalls = lastEvent(events, "tool.result") ?? lastEvent(events, "step.finished");
  if (!planned || !hasCalls) throw new ConflictError(`Job ${id} has no recorded call to replay.`);
  if (lastEvent(events, "acp.started"))
    throw new ConflictError(`An outside agent made the calls of job ${id}, with tools that only it has.`);
  const request = { ...ownBranch(original.request), task: `Replay job ${id}.`, dryRun: true };
  const draft = { ...draftJob(queue, { request, trigger: { kind: "api", by } }), repoKey: original.repoKey };
  const added: NewEvent[] = [
    { type: "replay.started", data: { of: id } },
    // These two hold the job to that base.
    { type: "job.planned", data: planned.data },
    { type: "change.taken", data: { change: null } },
  ];
  return start(queue, draft, [], added);
}

async function recordOf({ db }: JobQueue, id: string): Promise<{ original: Job; events: JobEvent[] }> {
  const original = await getJob(db, id);
  if (original.isTrajectoryRemoved) throw new ConflictError(`The log of job ${id} is past its retention and gone.`);
  return { original, events: await listEvents(db, id) };
}

function ownBranch({ branch: _branch, ...request }: JobRequest): JobRequest {
  return request;
}

async function start(
  queue: JobQueue,
  draft: NewJob,
  history: JobEvent[],
  added: NewEvent[],
  copy?: (tx: Queryable) => Promise<void>,
): Promise<Job> {
  const events = [...history, ...added.map((event, index) => stamp(event, history.length + index + 1))];
  const job = await transaction(queue.db, async (tx) => {
    await appendEvents(tx, await insertJob(tx, draft), events, progressOf(events));
    await copy?.(tx);
    return getJob(tx, draft.id);
  });
  await dispatch(queue, job);
  return job;
}

import { ConflictError } from "../domain/errors.ts";
import type { RetryRequest } from "../domain/job.ts";
import { isActive, type Outcome, statusOf } from "../domain/outcome.ts";
import { mergeLayers } from "../domain/settings.ts";
import { type Queryable, transaction } from "../store/database.ts";
import { appendToLocked } from "../store/events.ts";
import { getJob, type Job, requestCancel, requeueJob } from "../store/jobs.ts";
import { admit, dispatch, type JobQueue } from "./queue.ts";

/** A job that a worker holds ends once that worker has removed its sandboxes. Any other ends at once. */
export function cancel(queue: JobQueue, id: string, by: string): Promise<Job> {
  return act(queue, id, async (tx, job) => {
    if (job.status === "cancelled") return;
    if (job.outcome) throw new ConflictError(`Job ${id} has already ended as ${job.outcome}.`);
    if (job.publishing) throw new ConflictError(`Job ${id} is being published, so it is too late to cancel it.`);
    await (job.leased ? requestCancel(tx, id, by) : finish(tx, job, "cancelled", `Cancelled by ${by}.`, by));
  });
}

/** The same job goes on from its log, with `changes` laid over its request. */
export function retry(queue: JobQueue, id: string, by: string, changes: RetryRequest = {}): Promise<Job> {
  return act(queue, id, async (tx, job) => {
    if (isActive(job.status) || (job.status === "succeeded" && job.outcome !== "patch_ready")) {
      throw new ConflictError(
        `Job ${id} is ${job.status}. Only a job that waits, or ended without publishing, can be retried.`,
      );
    }
    if (job.isTrajectoryRemoved)
      throw new ConflictError(`The log of job ${id} is past its retention and gone. Submit the job again.`);
    const request = mergeLayers(job.request, changes);
    const { priority } = admit(queue, request);
    await appendToLocked(tx, job, { type: "job.retried", data: { by, changes: queue.redactor.value(changes) } });
    await requeueJob(tx, id, { request, priority });
  });
}

/** `seen` is the commit that the person read, or its start. A retry may have put another in its place since. */
export function approve(queue: JobQueue, id: string, by: string, seen = ""): Promise<Job> {
  return act(queue, id, async (tx, job) => {
    const commit = heldCommit(job);
    if (!commit.startsWith(seen))
      throw new ConflictError(
        `Job ${id} now holds ${commit.slice(0, 10)}, not ${seen.slice(0, 10)}. Read that change first.`,
      );
    await appendToLocked(tx, job, { type: "job.approved", data: { by, commit } });
    await requeueJob(tx, id, job);
  });
}

export function reject(queue: JobQueue, id: string, by: string): Promise<Job> {
  return act(queue, id, (tx, job) =>
    finish(tx, job, "rejected", `${by} rejected ${heldCommit(job).slice(0, 10)}.`, by),
  );
}

function heldCommit(job: Job): string {
  if (job.status === "awaiting_approval" && job.progress.change) return job.progress.change.commit;
  throw new ConflictError(`Job ${job.id} is ${job.status}, not waiting for approval.`);
}

function finish(tx: Queryable, job: Job, outcome: Outcome, reason: string, by: string): Promise<void> {
  return appendToLocked(tx, job, { type: "job.finished", data: { status: statusOf(outcome), outcome, reason, by } });
}

async function act(queue: JobQueue, id: string, change: (tx: Queryable, job: Job) => Promise<void>): Promise<Job> {
  const job = await transaction(queue.db, async (tx) => {
    await change(tx, await getJob(tx, id, "FOR UPDATE"));
    return getJob(tx, id);
  });
  await dispatch(queue, job);
  return job;
}

import { NotFoundError } from "../domain/errors.ts";
import type { JobRequest, Trigger } from "../domain/job.ts";
import type { Outcome, Status } from "../domain/outcome.ts";
import { NO_PROGRESS } from "../domain/progress.ts";
import type { Progress, Receipt } from "../domain/receipt.ts";
import { batched } from "./batch.ts";
import type { Queryable } from "./database.ts";

export interface Job {
  id: string;
  position: string;
  key: string | null;
  requestHash: string;
  request: JobRequest;
  repoKey: string;
  trigger: Trigger;
  status: Status;
  outcome: Outcome | null;
  reason: string | null;
  progress: Progress;
  lastSeq: number;
  priority: number;
  /** The fence. `attempts` is the count that people see. */
  attempt: number;
  attempts: number;
  isTrajectoryRemoved: boolean;
  crashes: number;
  /** Whether a worker holds it now. */
  leased: boolean;
  cancelledBy: string | null;
  publishing: boolean;
  createdAt: Date;
  finishedAt: Date | null;
}

export const JOB_COLUMNS = `
  id, position, key, request_hash AS "requestHash", request, repo_key AS "repoKey", trigger, status, outcome, reason,
  progress, last_seq AS "lastSeq", attempt, crashes, status = 'running' AND lease_expires_at > now() AS leased,
  priority, attempts, trajectory_removed AS "isTrajectoryRemoved",
  cancelled_by AS "cancelledBy", publishing, created_at AS "createdAt", finished_at AS "finishedAt"`;

export type NewJob = Pick<Job, "id" | "key" | "requestHash" | "request" | "repoKey" | "trigger"> & {
  priority?: number;
};

/** Gives the job that holds the key, which is an earlier one if its `id` differs. */
export async function insertJob(db: Queryable, job: NewJob): Promise<Job> {
  const inserted = await insertUnlessKeyTaken(db, job);
  if (inserted) return inserted;
  // A second statement, because the first one's snapshot cannot see a row that was committed while it waited.
  const earlier = await db.query<Job>(`SELECT ${JOB_COLUMNS} FROM pullwright.jobs WHERE key = $1`, [job.key]);
  return earlier.rows[0] ?? insertJob(db, job);
}

const insertUnlessKeyTaken = batched(async (db: Queryable, jobs: NewJob[]): Promise<(Job | undefined)[]> => {
  const { rows } = await db.query<Job>(
    `INSERT INTO pullwright.jobs (id, key, request_hash, request, repo_key, trigger, priority, progress)
     SELECT id, key, hash, request::json, repo, trigger::jsonb, priority, $8
     FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::int[])
       AS job (id, key, hash, request, repo, trigger, priority)
     ON CONFLICT (key) DO NOTHING RETURNING ${JOB_COLUMNS}`,
    [
      jobs.map((job) => job.id),
      jobs.map((job) => job.key),
      jobs.map((job) => job.requestHash),
      jobs.map((job) => JSON.stringify(job.request)),
      jobs.map((job) => job.repoKey),
      jobs.map((job) => JSON.stringify(job.trigger)),
      jobs.map((job) => job.priority ?? 0),
      NO_PROGRESS,
    ],
    "insert jobs",
  );
  return jobs.map(({ id }) => rows.find((row) => row.id === id));
});

export async function getJob(db: Queryable, id: string, locking: "" | "FOR UPDATE" = ""): Promise<Job> {
  const { rows } = await db.query<Job>(`SELECT ${JOB_COLUMNS} FROM pullwright.jobs WHERE id = $1 ${locking}`, [id]);
  if (!rows[0]) throw new NotFoundError(`There is no job "${id}". "pullwright jobs list" shows the ids.`);
  return rows[0];
}

export async function requeueJob(tx: Queryable, id: string, job: Pick<Job, "request" | "priority">): Promise<void> {
  await tx.query(
    `UPDATE pullwright.jobs SET status = 'queued', outcome = NULL, reason = NULL, finished_at = NULL, crashes = 0,
       cancelled_by = NULL, publishing = false, resume_at = NULL, request = $2, priority = $3
     WHERE id = $1`,
    [id, job.request, job.priority],
  );
}

export async function requestCancel(tx: Queryable, id: string, by: string): Promise<void> {
  await tx.query(
    "UPDATE pullwright.jobs SET cancelled_by = $2 WHERE id = $1 RETURNING pg_notify('pullwright_cancel', id)",
    [id, by],
  );
}

export function receiptOf(job: Job): Receipt {
  return {
    id: job.id,
    key: job.key,
    status: job.status,
    outcome: job.outcome,
    reason: job.reason,
    repo: job.request.repo,
    task: job.request.task,
    trigger: job.trigger,
    attempts: job.attempts,
    createdAt: job.createdAt.toISOString(),
    finishedAt: job.finishedAt?.toISOString() ?? null,
    ...job.progress,
  };
}

import { NotFoundError } from "../domain/errors.ts";
import type { JobRequest, Trigger } from "../domain/job.ts";
import type { Outcome, Status } from "../domain/outcome.ts";
import { NO_PROGRESS } from "../domain/progress.ts";
import type { Progress, Receipt } from "../domain/receipt.ts";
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
  const inserted = await db.query<Job>(
    `INSERT INTO pullwright.jobs (id, key, request_hash, request, repo_key, trigger, progress, priority)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (key) DO NOTHING RETURNING ${JOB_COLUMNS}`,
    [job.id, job.key, job.requestHash, job.request, job.repoKey, job.trigger, NO_PROGRESS, job.priority ?? 0],
  );
  if (inserted.rows[0]) return inserted.rows[0];
  // A second statement, because the first one's snapshot cannot see a row that was committed while it waited.
  const earlier = await db.query<Job>(`SELECT ${JOB_COLUMNS} FROM pullwright.jobs WHERE key = $1`, [job.key]);
  return earlier.rows[0] ?? insertJob(db, job);
}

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

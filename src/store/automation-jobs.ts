import { EVENT_VERSION } from "../domain/events.ts";
import { type Outcome, statusOf } from "../domain/outcome.ts";
import { NO_PROGRESS } from "../domain/progress.ts";
import type { Queryable } from "./database.ts";
import { JOB_COLUMNS, type Job, type NewJob } from "./jobs.ts";

/** A trigger that started nothing, and why. */
export interface UnrunJob extends NewJob {
  outcome: Outcome;
  reason: string;
}

/** Each is stored as ended, with the one event that says so. A key that is taken is passed over. */
export async function insertUnrunJobs(db: Queryable, jobs: UnrunJob[]): Promise<void> {
  if (jobs.length === 0) return;
  await db.query(
    `WITH job AS (
       INSERT INTO pullwright.jobs
         (id, key, request_hash, request, repo_key, trigger, status, outcome, reason, progress, last_seq, finished_at)
       SELECT id, key, "requestHash", request, "repoKey", trigger, status, outcome, reason, $2, 1, now()
       FROM json_to_recordset($1::json) AS given (id text, key text, "requestHash" text, request json, "repoKey" text,
         trigger jsonb, status text, outcome text, reason text)
       ON CONFLICT (key) DO NOTHING RETURNING id, status, outcome, reason
     )
     INSERT INTO pullwright.events (job_id, seq, type, version, time, data)
     SELECT id, 1, 'job.finished', ${EVENT_VERSION}, now(),
       json_build_object('status', status, 'outcome', outcome, 'reason', reason) FROM job`,
    [JSON.stringify(jobs.map((job) => ({ ...job, status: statusOf(job.outcome) }))), NO_PROGRESS],
  );
}

export async function jobsByKey(db: Queryable, keys: string[]): Promise<Map<string | null, Job>> {
  const { rows } = await db.query<Job>(`SELECT ${JOB_COLUMNS} FROM pullwright.jobs WHERE key = ANY($1)`, [keys]);
  return new Map(rows.map((job) => [job.key, job]));
}

/** By repository key: a job of the automation that has not ended, and is bound for `branch`. */
export async function openJobsOn(
  db: Queryable,
  automation: string,
  branch: string,
): Promise<Map<string, Pick<Job, "id" | "status">>> {
  const { rows } = await db.query<Pick<Job, "id" | "status" | "repoKey">>(
    `SELECT id, status, repo_key AS "repoKey" FROM pullwright.jobs
     WHERE automation = $1 AND status IN ('queued', 'running', 'awaiting_approval')
       AND request ->> 'branch' = $2 AND (request ->> 'dryRun') IS DISTINCT FROM 'true'`,
    [automation, branch],
  );
  return new Map(rows.map((job) => [job.repoKey, job]));
}

/** The job that set out to push this commit to the branch. */
export async function publisherOf(
  db: Queryable,
  repoKey: string,
  branch: string,
  commit: string,
): Promise<Job | undefined> {
  const { rows } = await db.query<Job>(
    `SELECT ${JOB_COLUMNS} FROM pullwright.jobs WHERE id = (
       SELECT job_id FROM pullwright.publications WHERE repo_key = $1 AND branch = $2 AND commit = $3 LIMIT 1)`,
    [repoKey, branch, commit],
  );
  return rows[0];
}

import type { RetryRequest } from "../domain/job.ts";
import type { Queryable } from "./database.ts";
import { JOB_COLUMNS, type Job } from "./jobs.ts";

/** The jobs about one thread, workflow or alert that have not ended, or began in the last 24 hours. */
export async function recentJobsAbout(db: Queryable, repoKey: string, subject: string): Promise<Job[]> {
  const { rows } = await db.query<Job>(
    `SELECT ${JOB_COLUMNS} FROM pullwright.jobs
     WHERE repo_key = $1 AND trigger ->> 'subject' = $2 AND (outcome IS NULL OR created_at > now() - interval '1 day')
     ORDER BY position`,
    [repoKey, subject],
  );
  return rows;
}

/** Oldest first. */
export async function followUpsOf(db: Queryable, repoKey: string, number: number): Promise<Job[]> {
  const { rows } = await db.query<Job>(
    `SELECT ${JOB_COLUMNS} FROM pullwright.jobs
     WHERE repo_key = $1 AND trigger ->> 'kind' = 'follow-up' AND trigger ->> 'pullRequest' = $2 ORDER BY position`,
    [repoKey, String(number)],
  );
  return rows;
}

/** Oldest first. */
export async function retryChangesOf(db: Queryable, jobId: string): Promise<RetryRequest[]> {
  const { rows } = await db.query<{ changes: RetryRequest }>(
    "SELECT data -> 'changes' AS changes FROM pullwright.events WHERE job_id = $1 AND type = 'job.retried' ORDER BY seq",
    [jobId],
  );
  return rows.map(({ changes }) => changes);
}

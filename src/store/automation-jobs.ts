import { EVENT_VERSION } from "../domain/events.ts";
import { type Outcome, statusOf } from "../domain/outcome.ts";
import { NO_PROGRESS } from "../domain/progress.ts";
import type { Queryable } from "./database.ts";
import { JOB_COLUMNS, type Job, type NewJob } from "./jobs.ts";
import type { Standing } from "./standings.ts";

/** With an outcome, it stands for a trigger that started nothing. */
export interface FiredJob extends NewJob {
  outcome?: Outcome;
  reason?: string;
}

/** One with an outcome is stored as ended, with the one event that says so. A key that is taken is passed over. */
export async function insertFiredJobs(db: Queryable, jobs: FiredJob[]): Promise<void> {
  const rows = jobs.map((job) => ({ ...job, status: job.outcome ? statusOf(job.outcome) : "queued" }));
  await db.query(
    `WITH job AS (
       INSERT INTO pullwright.jobs
         (id, key, request_hash, request, repo_key, trigger, priority, status, outcome, reason, progress, last_seq, finished_at)
       SELECT id, key, "requestHash", request, "repoKey", trigger, coalesce(priority, 0), status, outcome, reason, $2,
         (outcome IS NOT NULL)::int, CASE WHEN outcome IS NOT NULL THEN now() END
       FROM json_to_recordset($1::json) AS given (id text, key text, "requestHash" text, request json, "repoKey" text,
         trigger jsonb, priority int, status text, outcome text, reason text)
       ON CONFLICT (key) DO NOTHING RETURNING id, status, outcome, reason
     )
     INSERT INTO pullwright.events (job_id, seq, type, version, time, data)
     SELECT id, 1, 'job.finished', ${EVENT_VERSION}, now(),
       json_build_object('status', status, 'outcome', outcome, 'reason', reason) FROM job WHERE outcome IS NOT NULL`,
    [JSON.stringify(rows), NO_PROGRESS],
  );
}

export async function jobsByKey(db: Queryable, keys: string[]): Promise<Map<string | null, Job>> {
  const { rows } = await db.query<Job>(`SELECT ${JOB_COLUMNS} FROM pullwright.jobs WHERE key = ANY($1)`, [keys]);
  return new Map(rows.map((job) => [job.key, job]));
}

/** What decides whether an automation's new job may run. */
export interface Situation extends Standing {
  /** An earlier one that has not ended, and is bound for the same branch. */
  open: Pick<Job, "id" | "status"> | null;
}

/** In the order given. */
export async function situationsOf(db: Queryable, jobs: NewJob[]): Promise<Situation[]> {
  const { rows } = await db.query<Situation>(
    `SELECT paused_by AS "pausedBy", coalesce(failures, 0) AS failures, (
       SELECT json_build_object('id', id, 'status', status) FROM pullwright.jobs
       WHERE automation = wanted.automation AND repo_key = wanted.repo_key
         AND status IN ('queued', 'running', 'awaiting_approval')
         AND request ->> 'branch' = wanted.branch AND (request ->> 'dryRun') IS DISTINCT FROM 'true' LIMIT 1
     ) AS open
     FROM unnest($1::text[], $2::text[], $3::text[]) WITH ORDINALITY AS wanted (automation, repo_key, branch, place)
     LEFT JOIN pullwright.standings USING (automation, repo_key) ORDER BY place`,
    [jobs.map((job) => job.trigger.automation), jobs.map((job) => job.repoKey), jobs.map((job) => job.request.branch)],
  );
  return rows;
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

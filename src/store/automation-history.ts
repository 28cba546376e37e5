import { FAILURES_TO_PAUSE } from "../domain/automation.ts";
import type { HistoryFilter, JobSummary } from "../domain/automation-views.ts";
import type { Page } from "../domain/receipt.ts";
import type { Queryable } from "./database.ts";
import { pageFrom } from "./pages.ts";

const SUMMARY = `json_build_object(
  'id', id, 'repo', request -> 'repo', 'status', status, 'outcome', outcome, 'reason', reason,
  'trigger', trigger -> 'kind', 'dueAt', trigger -> 'dueAt',
  'createdAt', to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
  'pullRequest', progress -> 'pullRequest', 'costUsd', progress -> 'usage' -> 'costUsd')`;

/** In the words of the index `jobs_run_by_automation`, or it is not used. */
const HAS_RUN = "coalesce(outcome, '') NOT IN ('missed', 'overlap', 'paused')";

/** In the order given. */
export async function summariesOf(db: Queryable, ids: string[]): Promise<JobSummary[]> {
  const { rows } = await db.query<{ job: JobSummary }>(
    `SELECT ${SUMMARY} AS job FROM unnest($1::text[]) WITH ORDINALITY AS wanted (id, place)
     JOIN pullwright.jobs USING (id) ORDER BY place`,
    [ids],
  );
  return rows.map(({ job }) => job);
}

/** Newest first. `filter.repo` is a repository's key. */
export async function historyOf(db: Queryable, automation: string, filter: HistoryFilter): Promise<Page<JobSummary>> {
  const { rows } = await db.query<{ job: JobSummary; position: string }>(
    `SELECT ${SUMMARY} AS job, position FROM pullwright.jobs
     WHERE automation = $1 AND ($2::text IS NULL OR repo_key = $2) AND ($3::bigint IS NULL OR position < $3)
     ORDER BY position DESC LIMIT $4`,
    [automation, filter.repo ?? null, filter.cursor ?? null, filter.limit + 1],
  );
  return pageFrom(rows, filter.limit, ({ job }) => job);
}

/** By repository key. A job that published nothing shows the pull request of the last one that did. */
export async function latestJobs(
  db: Queryable,
  automation: string,
  repoKeys: string[],
): Promise<Map<string, JobSummary>> {
  const latest = `FROM pullwright.jobs WHERE automation = $1 AND repo_key = wanted.key AND ${HAS_RUN}`;
  const { rows } = await db.query<{ key: string; job: JobSummary | null; pullRequest: JobSummary["pullRequest"] }>(
    `SELECT key, (SELECT ${SUMMARY} ${latest} ORDER BY position DESC LIMIT 1) AS job, (
       SELECT progress -> 'pullRequest' ${latest} AND outcome IN ('pr_opened', 'pr_updated') ORDER BY position DESC LIMIT 1
     ) AS "pullRequest" FROM unnest($2::text[]) AS wanted (key)`,
    [automation, repoKeys],
  );
  return new Map(
    rows.flatMap(({ key, job, pullRequest }) =>
      job ? [[key, { ...job, pullRequest: job.pullRequest ?? pullRequest }]] : [],
    ),
  );
}

/** Oldest first. */
export async function waitingJobs(db: Queryable, automation: string): Promise<{ id: string; repoKey: string }[]> {
  const { rows } = await db.query<{ id: string; repoKey: string }>(
    `SELECT id, repo_key AS "repoKey" FROM pullwright.jobs
     WHERE automation = $1 AND status = 'awaiting_approval' ORDER BY position`,
    [automation],
  );
  return rows;
}

/** The keys of the repositories on which a job of the automation has ended. */
export async function knownRepos(db: Queryable, automation: string): Promise<string[]> {
  const { rows } = await db.query<{ key: string }>(
    "SELECT repo_key AS key FROM pullwright.standings WHERE automation = $1 ORDER BY repo_key",
    [automation],
  );
  return rows.map(({ key }) => key);
}

export interface Activity {
  lastJob: JobSummary | null;
  pausedRepos: number;
}

/** In the order given. */
export async function activityOf(db: Queryable, names: string[]): Promise<Activity[]> {
  const { rows } = await db.query<Activity>(
    `SELECT (SELECT ${SUMMARY} FROM pullwright.jobs WHERE automation = name ORDER BY position DESC LIMIT 1) AS "lastJob", (
       SELECT count(*)::int FROM pullwright.standings WHERE automation = name AND (paused_by IS NOT NULL OR failures >= $2)
     ) AS "pausedRepos" FROM unnest($1::text[]) WITH ORDINALITY AS wanted (name, place) ORDER BY place`,
    [names, FAILURES_TO_PAUSE],
  );
  return rows;
}

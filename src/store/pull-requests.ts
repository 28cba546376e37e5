import type { PullRequest } from "../domain/forge.ts";
import type { Queryable } from "./database.ts";

/** What we remember of a pull request of ours. */
export interface KnownPullRequest extends PullRequest {
  repoKey: string;
  /** As a job's request names it. */
  repo: string;
  title: string;
  branch: string;
  base: string;
  openedBy: string;
  jobId: string;
  fingerprint: string;
  baseCommit: string;
  closedAt: Date | null;
}

const COLUMNS = `
  repo_key AS "repoKey", number, repo, url, state, title, branch, base, opened_by AS "openedBy", job_id AS "jobId",
  fingerprint, base_commit AS "baseCommit", closed_at AS "closedAt"`;
const WATCH_SECONDS = 60;
const WATCH_EVERY_SECONDS = 10;

type Key = Pick<KnownPullRequest, "repoKey" | "number">;

/** It counts as open until `recordState` says otherwise. A job that woke late cannot undo a later job's record. */
export async function savePullRequest(
  db: Queryable,
  pull: Omit<KnownPullRequest, "openedBy" | "closedAt" | "state">,
): Promise<void> {
  await db.query(
    `INSERT INTO pullwright.pull_requests
       (repo_key, number, repo, url, state, title, branch, base, opened_by, job_id, fingerprint, base_commit)
     VALUES ($1, $2, $3, $4, 'open', $5, $6, $7, $8, $8, $9, $10)
     ON CONFLICT (repo_key, number) DO UPDATE SET title = $5, base = $7, job_id = $8, fingerprint = $9, base_commit = $10
     WHERE (SELECT status FROM pullwright.jobs WHERE id = $8) = 'running'`,
    [
      pull.repoKey,
      pull.number,
      pull.repo,
      pull.url,
      pull.title,
      pull.branch,
      pull.base,
      pull.jobId,
      pull.fingerprint,
      pull.baseCommit,
    ],
  );
}

/** From now on the job's receipt shows the pull request's state, and its cost counts toward it. */
export async function linkJob(db: Queryable, jobId: string, { repoKey, number }: Key): Promise<void> {
  await db.query(
    `UPDATE pullwright.jobs SET pull_request = $3,
       pull_request_state = (SELECT state FROM pullwright.pull_requests WHERE repo_key = $2 AND number = $3)
     WHERE id = $1`,
    [jobId, repoKey, number],
  );
}

export async function recordState(
  db: Queryable,
  { repoKey, number }: Key,
  { state, closedAt }: Pick<PullRequest, "state"> & { closedAt: string | null },
): Promise<void> {
  await db.query(
    `WITH pull AS (
       UPDATE pullwright.pull_requests
       SET state = $3, closed_at = CASE WHEN $3 <> 'open' THEN coalesce($4::timestamptz, now()) END
       WHERE repo_key = $1 AND number = $2 AND state NOT IN ($3, 'merged') RETURNING state
     )
     UPDATE pullwright.jobs SET pull_request_state = pull.state, progress = progress
     FROM pull WHERE repo_key = $1 AND pull_request = $2`,
    [repoKey, number, state, closedAt],
  );
}

export async function recordVerifiedOn(
  db: Queryable,
  { repoKey, number, fingerprint }: KnownPullRequest,
  baseCommit: string,
): Promise<void> {
  await db.query(
    "UPDATE pullwright.pull_requests SET fingerprint = $3, base_commit = $4 WHERE repo_key = $1 AND number = $2",
    [repoKey, number, fingerprint, baseCommit],
  );
}

/** A repository's, newest first. */
export async function knownPullRequests(
  db: Queryable,
  repoKey: string,
  only: Partial<Pick<KnownPullRequest, "number" | "branch" | "state" | "fingerprint">>,
): Promise<KnownPullRequest[]> {
  const { rows } = await db.query<KnownPullRequest>(
    `SELECT ${COLUMNS} FROM pullwright.pull_requests
     WHERE repo_key = $1 AND ($2::int IS NULL OR number = $2) AND ($3::text IS NULL OR branch = $3)
       AND ($4::text IS NULL OR state = $4) AND ($5::text IS NULL OR fingerprint = $5)
     ORDER BY number DESC`,
    [repoKey, only.number ?? null, only.branch ?? null, only.state ?? null, only.fingerprint ?? null],
  );
  return rows;
}

/** The open ones whose turn has come to be looked at. No other process is given them until their next turn. */
export async function claimChecks(db: Queryable, everySeconds: number, limit: number): Promise<KnownPullRequest[]> {
  const { rows } = await db.query<KnownPullRequest>(
    `UPDATE pullwright.pull_requests
     SET check_at = now() + make_interval(secs => least($1::float8, CASE WHEN watch_until > now() THEN ${WATCH_EVERY_SECONDS} END))
     WHERE position = ANY(ARRAY(
       SELECT position FROM pullwright.pull_requests WHERE state = 'open' AND check_at <= now()
       ORDER BY check_at LIMIT $2 FOR UPDATE SKIP LOCKED))
     RETURNING ${COLUMNS}`,
    [everySeconds, limit],
  );
  return rows;
}

/** Gives how many open pull requests have this base. */
export async function watchOnto(db: Queryable, repoKey: string, base: string): Promise<number> {
  const { rows } = await db.query(
    `UPDATE pullwright.pull_requests SET check_at = now(), watch_until = now() + make_interval(secs => ${WATCH_SECONDS})
     WHERE repo_key = $1 AND base = $2 AND state = 'open' RETURNING number`,
    [repoKey, base],
  );
  return rows.length;
}

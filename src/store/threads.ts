import type { Thread } from "../domain/forge-events.ts";
import type { Queryable } from "./database.ts";
import type { Job } from "./jobs.ts";

/** Longer than a request may take, so that two processes do not each add the comment. */
const CLAIM_SECONDS = 90;
const THE_THREAD = "repo_key = $1 AND kind = $2 AND number = $3";

export interface OutdatedThread extends Thread {
  repoKey: string;
  repo: string;
  jobId: string;
  note: string | null;
  commentId: string | null;
  version: number;
}

/** The thread's status comment is to speak of this job. */
export async function showJobIn(db: Queryable, { kind, number }: Thread, { id, repoKey, request }: Job): Promise<void> {
  await db.query(
    // The lock keeps the job's status from changing unseen between this statement and its commit.
    `INSERT INTO pullwright.threads AS thread (repo_key, kind, number, repo, job_id)
     SELECT $1, $2, $3, $4, id FROM pullwright.jobs WHERE id = $5 FOR SHARE
     ON CONFLICT (repo_key, kind, number) DO UPDATE SET job_id = $5, note = NULL, version = thread.version + 1`,
    [repoKey, kind, number, request.repo, id],
  );
}

export async function addNote(db: Queryable, repoKey: string, { kind, number }: Thread, note: string): Promise<void> {
  await db.query(
    `UPDATE pullwright.threads SET note = $4, version = version + 1 WHERE ${THE_THREAD} AND note IS DISTINCT FROM $4`,
    [repoKey, kind, number, note],
  );
}

export async function claimOutdatedThreads(db: Queryable, limit: number): Promise<OutdatedThread[]> {
  const { rows } = await db.query<OutdatedThread>(
    `WITH due AS MATERIALIZED (
       SELECT repo_key, kind, number FROM pullwright.threads WHERE shown < version AND due_at <= now()
       ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED
     )
     UPDATE pullwright.threads SET due_at = now() + make_interval(secs => ${CLAIM_SECONDS})
     WHERE (repo_key, kind, number) IN (SELECT * FROM due)
     RETURNING repo_key AS "repoKey", kind, number, repo, job_id AS "jobId", note, comment_id AS "commentId", version`,
    [limit],
  );
  return rows;
}

export async function markShown(
  db: Queryable,
  { repoKey, kind, number, version, commentId }: OutdatedThread,
): Promise<void> {
  await db.query(`UPDATE pullwright.threads SET shown = $4, comment_id = $5, due_at = now() WHERE ${THE_THREAD}`, [
    repoKey,
    kind,
    number,
    version,
    commentId,
  ]);
}

export async function postponeThread(
  db: Queryable,
  { repoKey, kind, number }: OutdatedThread,
  waitMs: number,
): Promise<void> {
  await db.query(`UPDATE pullwright.threads SET due_at = now() + make_interval(secs => $4) WHERE ${THE_THREAD}`, [
    repoKey,
    kind,
    number,
    waitMs / 1000,
  ]);
}

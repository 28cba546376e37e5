import type { Queryable } from "./database.ts";
import type { Lease } from "./leases.ts";

/** Records the intent to push, unless the lease is lost or the job was cancelled. From then on cancel is refused. */
export async function beginPublication(db: Queryable, lease: Lease, branch: string, commit: string): Promise<boolean> {
  const { rows } = await db.query(
    `WITH job AS (
       UPDATE pullwright.jobs SET publishing = true
       WHERE id = $1 AND attempt = $2 AND status = 'running' AND cancelled_by IS NULL RETURNING id, repo_key
     ), recorded AS (
       INSERT INTO pullwright.publications (repo_key, branch, commit, job_id)
       SELECT repo_key, $3, $4, id FROM job ON CONFLICT DO NOTHING
     )
     SELECT id FROM job`,
    [lease.id, lease.attempt, branch, commit],
  );
  return rows.length > 0;
}

export async function isOurCommit(db: Queryable, repoKey: string, branch: string, commit: string): Promise<boolean> {
  const { rows } = await db.query(
    "SELECT 1 FROM pullwright.publications WHERE repo_key = $1 AND branch = $2 AND commit = $3",
    [repoKey, branch, commit],
  );
  return rows.length > 0;
}

import type { Queryable } from "./database.ts";
import type { Lease } from "./leases.ts";

export interface Publication {
  branch: string;
  commit: string;
  /** Set if the commit is added to the branch, and does not replace it. */
  parent?: string;
}

/** Records the intent to push, unless the lease is lost or the job was cancelled. From then on cancel is refused. */
export async function beginPublication(
  db: Queryable,
  lease: Lease,
  { branch, commit, parent }: Publication,
): Promise<boolean> {
  const { rows } = await db.query(
    `WITH job AS (
       UPDATE pullwright.jobs SET publishing = true
       WHERE id = $1 AND attempt = $2 AND status = 'running' AND cancelled_by IS NULL RETURNING id, repo_key
     ), recorded AS (
       INSERT INTO pullwright.publications (repo_key, branch, commit, job_id, parent)
       SELECT repo_key, $3, $4, id, $5 FROM job ON CONFLICT DO NOTHING
     )
     SELECT id FROM job`,
    [lease.id, lease.attempt, branch, commit, parent ?? null],
  );
  return rows.length > 0;
}

/** Whose work a branch holds: a person's if any commit in it is not ours, else `reviewed` if ours answers a review. */
export async function workOn(
  db: Queryable,
  repoKey: string,
  branch: string,
  head: string,
): Promise<"ours" | "reviewed" | "theirs"> {
  const { rows } = await db.query<{ parent: string | null; isReviewed: boolean }>(
    `WITH RECURSIVE chain AS (
       SELECT parent, job_id FROM pullwright.publications WHERE repo_key = $1 AND branch = $2 AND commit = $3
       UNION ALL
       SELECT below.parent, below.job_id FROM chain
       JOIN pullwright.publications below ON below.repo_key = $1 AND below.branch = $2 AND below.commit = chain.parent
     )
     SELECT parent, coalesce(jsonb_array_length(trigger -> 'remarks'), 0) > 0 AS "isReviewed"
     FROM chain JOIN pullwright.jobs ON id = job_id`,
    [repoKey, branch, head],
  );
  if (!rows.some(({ parent }) => parent === null)) return "theirs";
  return rows.some(({ isReviewed }) => isReviewed) ? "reviewed" : "ours";
}

export async function branchesThatGot(db: Queryable, repoKey: string, commit: string): Promise<string[]> {
  const { rows } = await db.query<{ branch: string }>(
    "SELECT branch FROM pullwright.publications WHERE repo_key = $1 AND commit = $2",
    [repoKey, commit],
  );
  return rows.map(({ branch }) => branch);
}

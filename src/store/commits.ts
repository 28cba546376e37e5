import type { StoredCommit } from "../domain/change.ts";
import type { Queryable } from "./database.ts";

/** Needs no fence: a row means nothing until an event, which is fenced, names its commit. */
export async function saveCommit(db: Queryable, jobId: string, commit: string, stored: StoredCommit): Promise<void> {
  await db.query(
    "INSERT INTO pullwright.commits (job_id, commit, object, patch) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
    [jobId, commit, stored.object, stored.patch],
  );
}

export async function loadCommit(db: Queryable, jobId: string, commit: string): Promise<StoredCommit> {
  const { rows } = await db.query<{ object: string; patch: Uint8Array }>(
    "SELECT object, patch FROM pullwright.commits WHERE job_id = $1 AND commit = $2",
    [jobId, commit],
  );
  if (!rows[0]) throw new Error(`The database does not hold commit ${commit} of job ${jobId}`);
  return { object: rows[0].object, patch: Buffer.from(rows[0].patch) };
}

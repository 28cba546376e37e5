import type { Queryable } from "./database.ts";
import type { Lease } from "./leases.ts";

/** The agent's workspace as it stood at the event `seq`, as a patch to the base. */
export interface Checkpoint {
  seq: number;
  patch: Buffer;
}

/** A `null` patch is the same as the last one. Gives false, and saves nothing, once the lease is lost. */
export async function saveCheckpoint(db: Queryable, lease: Lease, seq: number, patch: Buffer | null): Promise<boolean> {
  const { rows } = await db.query(
    `INSERT INTO pullwright.checkpoints (job_id, seq, patch)
     SELECT id, $3, $4 FROM pullwright.jobs WHERE id = $1 AND attempt = $2 AND last_seq >= $3
     ON CONFLICT (job_id, seq) DO UPDATE SET patch = excluded.patch RETURNING seq`,
    [lease.id, lease.attempt, seq, patch],
  );
  return rows.length > 0;
}

export async function lastCheckpoint(db: Queryable, jobId: string): Promise<Checkpoint | undefined> {
  const { rows } = await db.query<{ seq: number; patch: Uint8Array }>(
    `SELECT (SELECT max(seq) FROM pullwright.checkpoints WHERE job_id = $1) AS seq, patch
     FROM pullwright.checkpoints kept WHERE job_id = $1 AND patch IS NOT NULL ORDER BY kept.seq DESC LIMIT 1`,
    [jobId],
  );
  return rows[0] && { seq: rows[0].seq, patch: Buffer.from(rows[0].patch) };
}

/** The checkpoint at `seq` must have a patch of its own. */
export async function dropCheckpointsBefore(db: Queryable, jobId: string, seq: number): Promise<void> {
  await db.query("DELETE FROM pullwright.checkpoints WHERE job_id = $1 AND seq < $2", [jobId, seq]);
}

/** For a job whose log starts as a copy of another's, up to the event `seq`. */
export async function copyCheckpoints(db: Queryable, fromJobId: string, toJobId: string, seq: number): Promise<void> {
  await db.query(
    `INSERT INTO pullwright.checkpoints (job_id, seq, patch)
     SELECT $2, seq, patch FROM pullwright.checkpoints WHERE job_id = $1 AND seq <= $3`,
    [fromJobId, toJobId, seq],
  );
}

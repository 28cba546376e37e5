import type { WorkerConfig } from "../domain/worker.ts";
import { type Database, lock, type Queryable, transaction } from "./database.ts";
import { JOB_COLUMNS, type Job } from "./jobs.ts";

/** Names one attempt at a job. Every write that a worker makes is conditional on it. */
export type Lease = Pick<Job, "id" | "attempt">;

const CLAIMABLE = "(status = 'queued' OR (status = 'running' AND lease_expires_at <= now()))";
const WRITERS = `(
  SELECT count(*) FROM pullwright.jobs other
  WHERE other.repo_key = job.repo_key AND other.status = 'running' AND other.lease_expires_at > now())`;

/** Gives nothing if the job is taken or over, or if its repository has all the writers that it may have. */
export function claimJob(db: Database, id: string, worker: string, config: WorkerConfig): Promise<Job | undefined> {
  return transaction(db, async (tx) => {
    const found = await tx.query<{ key: string }>("SELECT repo_key AS key FROM pullwright.jobs WHERE id = $1", [id]);
    // Two claims on one repository would each count no writers.
    await lock(tx, `writers:${found.rows[0]?.key}`);
    const { rows } = await tx.query<Job>(
      `UPDATE pullwright.jobs job SET status = 'running', attempt = attempt + 1, worker = $2,
         crashes = crashes + (status = 'running')::int, lease_expires_at = now() + make_interval(secs => $3)
       WHERE id = $1 AND ${CLAIMABLE} AND ${WRITERS} < $4 RETURNING ${JOB_COLUMNS}`,
      [id, worker, config.leaseSeconds, config.writersPerRepo],
    );
    return rows[0];
  });
}

/** Gives nothing once the lease is lost. */
export async function renewLease(
  db: Queryable,
  lease: Lease,
  seconds: number,
): Promise<Pick<Job, "cancelledBy"> | undefined> {
  const { rows } = await db.query<Pick<Job, "cancelledBy">>(
    `UPDATE pullwright.jobs SET lease_expires_at = now() + make_interval(secs => $3)
     WHERE id = $1 AND attempt = $2 AND status = 'running' RETURNING cancelled_by AS "cancelledBy"`,
    [lease.id, lease.attempt, seconds],
  );
  return rows[0];
}

/** Hands a job back for another worker, without counting a crash. */
export async function releaseLease(db: Queryable, lease: Lease): Promise<void> {
  await db.query("UPDATE pullwright.jobs SET status = 'queued' WHERE id = $1 AND attempt = $2 AND status = 'running'", [
    lease.id,
    lease.attempt,
  ]);
}

/** For the embedded database's new owner: whoever held a lease before it is gone. */
export async function expireAllLeases(db: Queryable): Promise<void> {
  await db.query("UPDATE pullwright.jobs SET lease_expires_at = now() WHERE status = 'running'");
}

/** The jobs that could be claimed now: the oldest of each repository, as many as it has room for. */
export async function listClaimable(
  db: Queryable,
  writersPerRepo: number,
  only: { repoKey?: string; ids?: string[] },
): Promise<Lease[]> {
  const { rows } = await db.query<Lease>(
    `SELECT id, attempt FROM (
       SELECT id, attempt, repo_key, position, row_number() OVER (PARTITION BY repo_key ORDER BY position) AS place
       FROM pullwright.jobs
       WHERE status IN ('queued', 'running') AND ${CLAIMABLE}
         AND ($2::text IS NULL OR repo_key = $2) AND ($3::text[] IS NULL OR id = ANY($3))
     ) job WHERE place <= $1 AND place + ${WRITERS} <= $1 ORDER BY position`,
    [writersPerRepo, only.repoKey ?? null, only.ids ?? null],
  );
  return rows;
}

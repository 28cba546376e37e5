import type { WorkerConfig } from "../domain/worker.ts";
import { type Database, lock, type Queryable, transaction } from "./database.ts";
import { JOB_COLUMNS, type Job } from "./jobs.ts";

/** Names one attempt at a job. Every write that a worker makes is conditional on it. */
export type Lease = Pick<Job, "id" | "attempt">;

/** A job whose turn has come. */
export type Turn = Lease & Pick<Job, "priority">;

const DUE = "status = 'queued' AND (resume_at IS NULL OR resume_at <= now())";
const STRANDED = "status = 'running' AND lease_expires_at <= now()";

/** A stranded job keeps its place as a writer, because its worker may be only slow. */
function writersOf(repoKey: string): string {
  return `(SELECT count(*) FROM pullwright.jobs other WHERE other.repo_key = ${repoKey} AND other.status = 'running')`;
}

/** Gives nothing if the job is taken, postponed or over, or if its repository has all the writers that it may have. */
export function claimJob(db: Database, id: string, worker: string, config: WorkerConfig): Promise<Job | undefined> {
  return transaction(db, async (tx) => {
    const found = await tx.query<{ key: string }>("SELECT repo_key AS key FROM pullwright.jobs WHERE id = $1", [id]);
    // Two claims on one repository would each count no writers.
    await lock(tx, `writers:${found.rows[0]?.key}`);
    const { rows } = await tx.query<Job>(
      `UPDATE pullwright.jobs job SET status = 'running', attempt = attempt + 1, worker = $2, reason = NULL,
         attempts = attempts + (resume_at IS NULL)::int, resume_at = NULL,
         crashes = crashes + (status = 'running')::int, lease_expires_at = now() + make_interval(secs => $3)
       WHERE id = $1 AND (${STRANDED} OR ${DUE} AND ${writersOf("job.repo_key")} < $4) RETURNING ${JOB_COLUMNS}`,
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
    "renew lease",
  );
  return rows[0];
}

/** Hands a job back, to go on at once or after a wait. That counts neither as a crash nor as an attempt. */
export async function releaseLease(
  db: Queryable,
  lease: Lease,
  wait?: { waitMs: number; reason: string },
): Promise<void> {
  await db.query(
    `UPDATE pullwright.jobs SET status = 'queued', reason = $4,
       resume_at = now() + make_interval(secs => CASE WHEN cancelled_by IS NULL THEN $3::float ELSE 0 END)
     WHERE id = $1 AND attempt = $2 AND status = 'running'`,
    [lease.id, lease.attempt, (wait?.waitMs ?? 0) / 1000, wait?.reason ?? null],
  );
}

/** For the embedded database's new owner: whoever held a lease before it has died. */
export async function requeueAllRunning(db: Queryable): Promise<void> {
  await db.query("UPDATE pullwright.jobs SET status = 'queued', crashes = crashes + 1 WHERE status = 'running'");
}

/**
 * The jobs that could be claimed now: the stranded ones, and the next of each repository, as many as it has room for.
 * So however many wait for one repository, only its next stands in the queue.
 */
export async function listClaimable(
  db: Queryable,
  writersPerRepo: number,
  only: { repoKeys?: string[]; ids?: string[] },
): Promise<Turn[]> {
  // The inner SELECT hides the number of keys, for which Postgres would plan each call anew.
  const repos = only.repoKeys
    ? "SELECT DISTINCT unnest((SELECT $2::text[])) AS key"
    : "SELECT DISTINCT repo_key AS key FROM pullwright.jobs WHERE status IN ('queued', 'running') AND $2::text[] IS NULL";
  const jobs = `SELECT id, attempt, priority, position FROM pullwright.jobs
    WHERE repo_key = repo.key AND ($3::text[] IS NULL OR id = ANY($3))`;
  const { rows } = await db.query<Turn>(
    `SELECT id, attempt, priority FROM (${repos}) repo, LATERAL (
       (${jobs} AND ${STRANDED}) UNION ALL
       (${jobs} AND ${DUE} ORDER BY priority DESC, position LIMIT greatest(0, $1 - ${writersOf("repo.key")}))
     ) job ORDER BY priority DESC, position`,
    [writersPerRepo, only.repoKeys ?? null, only.ids ?? null],
    only.repoKeys && "list claimable",
  );
  return rows;
}

/** Of the given jobs that this store knows, each with the attempt that holds it, or `null` if none does. */
export async function holdersOf(db: Queryable, ids: string[]): Promise<Map<string, number | null>> {
  const { rows } = await db.query<{ id: string; attempt: number | null }>(
    "SELECT id, CASE WHEN status = 'running' THEN attempt END AS attempt FROM pullwright.jobs WHERE id = ANY($1)",
    [ids],
  );
  return new Map(rows.map(({ id, attempt }) => [id, attempt]));
}

/** Whether this very event is in the log, for a writer who never heard the answer. */
export async function isLogged(db: Queryable, jobId: string, event: { seq: number; time: string }): Promise<boolean> {
  const { rows } = await db.query(
    "SELECT 1 FROM pullwright.events WHERE job_id = $1 AND seq = $2 AND time = $3::text::timestamptz",
    [jobId, event.seq, event.time],
  );
  return rows.length > 0;
}

import type { Queryable } from "./database.ts";
import type { Lease } from "./leases.ts";

const HELD = `SELECT FROM pullwright.jobs job
  WHERE job.id = call.job_id AND job.attempt = call.attempt AND job.status = 'running'`;

/** Joins the line for a provider. The lock makes places visible in their order, so nobody overlooks one ahead. */
export async function enterLine(db: Queryable, id: string, provider: string, lease: Lease): Promise<void> {
  await db.query(
    `INSERT INTO pullwright.provider_calls (id, provider, job_id, attempt)
     SELECT $1, $2, $3, $4 FROM pg_advisory_xact_lock(hashtextextended('pullwright:calls:' || $2::text, 0))
     ON CONFLICT DO NOTHING`,
    [id, provider, lease.id, lease.attempt],
  );
}

/** The calls that came earlier and are not over, without those of a dead worker. */
export async function countAhead(db: Queryable, id: string): Promise<number> {
  const { rows } = await db.query<{ count: number }>(
    `SELECT count(*)::int FROM pullwright.provider_calls own JOIN pullwright.provider_calls call USING (provider)
     WHERE own.id = $1 AND call.position < own.position AND EXISTS (${HELD} AND job.lease_expires_at > now())`,
    [id],
  );
  return rows[0]?.count ?? 0;
}

export async function leaveLine(db: Queryable, id: string): Promise<void> {
  await db.query(
    "DELETE FROM pullwright.provider_calls WHERE id = $1 RETURNING pg_notify('pullwright_calls', provider)",
    [id],
  );
}

export async function removeAbandonedCalls(db: Queryable): Promise<void> {
  await db.query(`DELETE FROM pullwright.provider_calls call WHERE NOT EXISTS (${HELD})`);
}

import type { Account, Budget, Spent } from "../domain/budget.ts";
import type { Queryable } from "./database.ts";
import type { Lease } from "./leases.ts";

const SPENT = `
  coalesce(sum(usd) FILTER (WHERE day = $1::date), 0)::float8 AS "dailyUsd", coalesce(sum(usd), 0)::float8 AS "monthlyUsd"
  FROM pullwright.spending WHERE day BETWEEN date_trunc('month', $1::date::timestamp)::date AND $1::date`;

export interface BudgetHolder {
  automation: string | null;
  budget: Budget;
}

/** One statement, so that a request which is settled meanwhile counts as either spent or reserved. */
export async function accountOf(db: Queryable, holder: BudgetHolder, now: Date): Promise<Account> {
  const { rows } = await db.query<Spent & { reservedUsd: number }>(
    `SELECT (
       SELECT coalesce(sum(usd), 0)::float8 FROM pullwright.reservations held
       JOIN pullwright.jobs job ON job.id = held.job_id AND job.attempt = held.attempt
       WHERE job.status = 'running' AND job.lease_expires_at > now() AND ($2::text IS NULL OR job.automation = $2)
     ) AS "reservedUsd", ${SPENT} AND ($2::text IS NULL OR automation = $2)`,
    [dayOf(now), holder.automation],
  );
  const { reservedUsd, ...spent } = rows[0] as (typeof rows)[number];
  return { ...holder, spent, reservedUsd };
}

export async function spentByAutomation(db: Queryable, names: string[], now: Date): Promise<Map<string, Spent>> {
  const { rows } = await db.query<Spent & { automation: string }>(
    `SELECT automation, ${SPENT} AND automation = ANY($2) GROUP BY automation`,
    [dayOf(now), names],
  );
  return new Map(rows.map(({ automation, ...spent }) => [automation, spent]));
}

export async function addReservation(tx: Queryable, id: string, lease: Lease, usd: number): Promise<void> {
  await tx.query("INSERT INTO pullwright.reservations (id, job_id, attempt, usd) VALUES ($1, $2, $3, $4)", [
    id,
    lease.id,
    lease.attempt,
    usd,
  ]);
}

/** Swaps a reservation, if there is one, for what was spent. Not fenced: a worker that lost its job has still paid. */
export async function settle(
  db: Queryable,
  reservation: string,
  automation: string | undefined,
  usd: number,
  now: Date,
): Promise<void> {
  await db.query(
    `WITH released AS (DELETE FROM pullwright.reservations WHERE id = $1)
     INSERT INTO pullwright.spending AS total (automation, day, usd) VALUES ($2, $3::date, $4)
     ON CONFLICT (day, automation) DO UPDATE SET usd = total.usd + excluded.usd`,
    [reservation, automation ?? "", dayOf(now), usd],
  );
}

function dayOf(time: Date): string {
  return time.toISOString().slice(0, 10);
}

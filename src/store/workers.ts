import type { Worker } from "../domain/reports.ts";
import type { Queryable } from "./database.ts";
import { iso } from "./tokens.ts";

export const CHECK_IN_MS = 10_000;
const SILENCE = `interval '${3 * CHECK_IN_MS} milliseconds'`;

export interface Presence extends Pick<Worker, "name" | "slots" | "sandbox"> {
  variables: string[];
}

export async function checkIn(db: Queryable, { name, slots, sandbox, variables }: Presence): Promise<void> {
  await db.query(`DELETE FROM pullwright.workers WHERE seen_at < now() - ${SILENCE}`);
  await db.query(
    `INSERT INTO pullwright.workers (name, slots, sandbox, variables) VALUES ($1, $2, $3, $4)
     ON CONFLICT (name) DO UPDATE SET slots = $2, sandbox = $3, variables = $4, seen_at = now()`,
    [name, slots, sandbox, variables],
  );
}

export async function checkOut(db: Queryable, name: string): Promise<void> {
  await db.query("DELETE FROM pullwright.workers WHERE name = $1", [name]);
}

export async function countWorkers(db: Queryable): Promise<number> {
  const { rows } = await db.query<{ count: number }>(
    `SELECT count(*)::int FROM pullwright.workers WHERE seen_at > now() - ${SILENCE}`,
  );
  return rows[0]?.count ?? 0;
}

export async function listWorkers(db: Queryable): Promise<(Worker & Presence)[]> {
  const { rows } = await db.query<Worker & Presence>(
    `SELECT name, slots, sandbox, variables, ${iso("started_at")} AS "startedAt",
       (SELECT count(*)::int FROM pullwright.jobs WHERE status = 'running' AND worker = name) AS running
     FROM pullwright.workers WHERE seen_at > now() - ${SILENCE} ORDER BY name`,
  );
  return rows;
}

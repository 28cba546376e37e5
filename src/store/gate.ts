import type { CheckTests } from "../domain/gate.ts";
import type { Queryable } from "./database.ts";
import type { Job } from "./jobs.ts";

/** Tests can depend on the date, so even an unchanged commit is run again in time. */
const BASELINE_AGE = "interval '1 day'";

export async function loadBaseline<Baseline>(db: Queryable, key: string): Promise<Baseline | undefined> {
  const { rows } = await db.query<{ result: Baseline }>(
    `SELECT result FROM pullwright.baselines WHERE key = $1 AND created_at > now() - ${BASELINE_AGE}`,
    [key],
  );
  return rows[0]?.result;
}

export async function saveBaseline(db: Queryable, key: string, baseline: object): Promise<void> {
  await db.query(`DELETE FROM pullwright.baselines WHERE created_at <= now() - ${BASELINE_AGE}`);
  await db.query("INSERT INTO pullwright.baselines (key, result) VALUES ($1, $2) ON CONFLICT DO NOTHING", [
    key,
    JSON.stringify(baseline),
  ]);
}

/** Counts only while the job is still at this attempt, since a commit can be judged twice. */
export async function saveTestResults(
  db: Queryable,
  { id, attempt }: Pick<Job, "id" | "attempt">,
  commit: string,
  checks: CheckTests[],
): Promise<void> {
  await db.query(
    `INSERT INTO pullwright.test_results (job_id, commit, checks)
     SELECT id, $3, $4::json FROM pullwright.jobs WHERE id = $1 AND attempt = $2
     ON CONFLICT (job_id, commit) DO UPDATE SET checks = excluded.checks`,
    [id, attempt, commit, JSON.stringify(checks)],
  );
}

export async function loadTestResults(db: Queryable, jobId: string, commit: string): Promise<CheckTests[]> {
  const { rows } = await db.query<{ checks: CheckTests[] }>(
    "SELECT checks FROM pullwright.test_results WHERE job_id = $1 AND commit = $2",
    [jobId, commit],
  );
  return rows[0]?.checks ?? [];
}

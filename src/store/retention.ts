import type { Queryable } from "./database.ts";

const BATCH = 50;

/** Of jobs that ended over `days` ago, only the receipt, the patch and the last event stay. */
export async function removeOldTrajectories(
  db: Queryable,
  days: number | undefined,
  signal?: AbortSignal,
): Promise<void> {
  while (days !== undefined && !signal?.aborted) {
    // The row's lock keeps a retry from starting on a log that is about to go.
    const { rows } = await db.query(
      `WITH due AS (
         SELECT id FROM pullwright.jobs
         WHERE NOT trajectory_removed AND finished_at < now() - make_interval(secs => $1)
         ORDER BY finished_at LIMIT ${BATCH} FOR UPDATE SKIP LOCKED
       ), job AS (
         UPDATE pullwright.jobs SET trajectory_removed = true WHERE id IN (SELECT id FROM due)
         RETURNING id, last_seq
       ), events AS (
         DELETE FROM pullwright.events USING job WHERE job_id = job.id AND seq < job.last_seq
       ), checkpoints AS (
         DELETE FROM pullwright.checkpoints USING job WHERE job_id = job.id
       ), test_results AS (
         DELETE FROM pullwright.test_results USING job WHERE job_id = job.id
       ), screenshots AS (
         DELETE FROM pullwright.screenshots USING job WHERE job_id = job.id
       )
       SELECT id FROM job`,
      [days * 24 * 3600],
    );
    if (rows.length < BATCH) return;
  }
}

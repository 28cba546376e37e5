import { EVENT_VERSION, type JobEvent, type NewEvent } from "../domain/events.ts";
import { advance } from "../domain/progress.ts";
import type { Progress } from "../domain/receipt.ts";
import type { Queryable } from "./database.ts";
import type { Job } from "./jobs.ts";

export function stamp(event: NewEvent, seq: number): JobEvent {
  return { seq, ...event, version: EVENT_VERSION, time: new Date().toISOString() };
}

/**
 * Appends events and stores the receipt that follows from them, in one statement. It counts only if the job is still
 * at `attempt` and nobody else has written to its log; the result says whether it did.
 * A `job.finished` event, which is always a batch's last, also ends the job.
 */
export async function appendEvents(
  db: Queryable,
  { id, attempt }: Pick<Job, "id" | "attempt">,
  events: readonly JobEvent[],
  progress: Progress,
): Promise<boolean> {
  const last = events.at(-1);
  const end = last?.type === "job.finished" ? last.data : undefined;
  const { rows } = await db.query(
    `WITH job AS (
       UPDATE pullwright.jobs SET last_seq = $4, progress = $5,
         status = coalesce($6, status), outcome = $7, reason = $8,
         finished_at = CASE WHEN $7::text IS NOT NULL THEN now() END
       WHERE id = $1 AND attempt = $2 AND last_seq = $4 - $3::int RETURNING id
     ), logged AS (
       INSERT INTO pullwright.events (job_id, seq, type, version, time, data)
       SELECT job.id, event.seq, event.type, ${EVENT_VERSION}, event.time::timestamptz, event.data::json
       FROM job, unnest($9::int[], $10::text[], $11::text[], $12::text[]) AS event (seq, type, time, data)
     )
     SELECT pg_notify('pullwright_events', id) FROM job`,
    [
      id,
      attempt,
      events.length,
      last?.seq,
      progress,
      end?.status ?? null,
      end?.outcome ?? null,
      end?.reason ?? null,
      events.map((event) => event.seq),
      events.map((event) => event.type),
      events.map((event) => event.time),
      events.map((event) => JSON.stringify(event.data)),
    ],
    "append events",
  );
  return rows.length > 0;
}

/** Appends to a job that no worker holds. The caller has locked its row. */
export async function appendToLocked(tx: Queryable, job: Job, event: NewEvent): Promise<void> {
  const stamped = stamp(event, job.lastSeq + 1);
  await appendEvents(tx, job, [stamped], advance(job.progress, stamped));
}

export async function listEvents(db: Queryable, jobId: string, afterSeq = 0, limit?: number): Promise<JobEvent[]> {
  const { rows } = await db.query<Omit<JobEvent, "time"> & { time: Date }>(
    "SELECT seq, type, version, time, data FROM pullwright.events WHERE job_id = $1 AND seq > $2 ORDER BY seq LIMIT $3",
    [jobId, afterSeq, limit ?? null],
  );
  return rows.map((row) => ({ ...row, time: row.time.toISOString() }) as JobEvent);
}

import type { Notice } from "../domain/notice.ts";
import type { Outcome, Status } from "../domain/outcome.ts";
import type { Progress } from "../domain/receipt.ts";
import type { Queryable } from "./database.ts";

/** How a job ended, or came to wait. The database records it as that happens. */
export interface RecordedEnding {
  jobId: string;
  status: Status;
  outcome: Outcome | null;
  reason: string;
  /** The length of the streak that it added to, else 0. */
  failures: number;
  skips: number;
  time: Date;
  /** `null` if the job has been deleted since. */
  repo: string | null;
  automation: string | null;
  pullRequest: Progress["pullRequest"];
  costUsd: number | null;
}

interface PendingNotice {
  notice: Notice;
  tries: number;
}

/** Oldest first. They are gone once `tx` commits. */
export async function takeEndings(tx: Queryable, limit: number): Promise<RecordedEnding[]> {
  const { rows } = await tx.query<RecordedEnding>(
    `WITH taken AS (
       DELETE FROM pullwright.endings
       WHERE id = ANY(ARRAY(SELECT id FROM pullwright.endings ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED)) RETURNING *
     )
     SELECT job_id AS "jobId", taken.status, taken.outcome, taken.reason, failures, skips, time, automation,
       request ->> 'repo' AS repo, progress -> 'pullRequest' AS "pullRequest", progress -> 'usage' -> 'costUsd' AS "costUsd"
     FROM taken LEFT JOIN pullwright.jobs ON jobs.id = job_id ORDER BY taken.id`,
    [limit],
  );
  return rows;
}

export async function insertNotices(
  db: Queryable,
  notices: { receiver: string; notice: Notice }[],
  now: Date,
): Promise<void> {
  if (notices.length === 0) return;
  await db.query(
    `INSERT INTO pullwright.notices (id, receiver, notice, next_try)
     SELECT notice ->> 'id', receiver, notice, $2 FROM json_to_recordset($1::json) AS given (receiver text, notice json)`,
    [JSON.stringify(notices), now],
  );
}

/** Hides them from other senders `until` then, when they come back unless this one has dealt with them. */
export async function claimNotices(
  db: Queryable,
  receiver: string,
  { now, until, limit }: { now: Date; until: Date; limit: number },
): Promise<PendingNotice[]> {
  const { rows } = await db.query<PendingNotice>(
    `WITH claimed AS (
       UPDATE pullwright.notices SET next_try = $3, tries = tries + 1 WHERE id = ANY(ARRAY(
         SELECT id FROM pullwright.notices WHERE receiver = $1 AND next_try <= $2
         ORDER BY position LIMIT $4 FOR UPDATE SKIP LOCKED
       )) RETURNING *
     )
     SELECT notice, tries FROM claimed ORDER BY position`,
    [receiver, now, until, limit],
  );
  return rows;
}

export async function postponeNotice(db: Queryable, id: string, until: Date): Promise<void> {
  await db.query("UPDATE pullwright.notices SET next_try = $2 WHERE id = $1", [id, until]);
}

export async function deleteNotices(db: Queryable, ids: string[]): Promise<void> {
  await db.query("DELETE FROM pullwright.notices WHERE id = ANY($1)", [ids]);
}

/** For receivers that have left the config. */
export async function deleteOrphanedNotices(db: Queryable, receivers: string[], before: Date): Promise<void> {
  await db.query("DELETE FROM pullwright.notices WHERE receiver <> ALL($1::text[]) AND next_try < $2", [
    receivers,
    before,
  ]);
}

import type { DeliveryFilter, Fate, WebhookDelivery } from "../domain/deliveries.ts";
import type { Alert, ForgeEvent } from "../domain/forge-events.ts";
import type { Page } from "../domain/receipt.ts";
import type { Queryable } from "./database.ts";
import { pageFrom } from "./pages.ts";

/** Handling a delivery twice does no harm, so a slow handler may be overtaken. */
const CLAIM_SECONDS = 30;
const COLUMNS = `position, id, source, name AS event, repo, sender, fate, reason, jobs, received_at AS "receivedAt"`;

type Row = Omit<WebhookDelivery, "receivedAt"> & { position: string; receivedAt: Date };

interface NewDelivery extends Pick<WebhookDelivery, "id" | "source" | "repo" | "sender" | "reason"> {
  name: string;
  lane: string;
  /** With none, it is ignored for `reason`. */
  event: ForgeEvent | Alert | null;
}

export interface PendingDelivery extends Pick<WebhookDelivery, "id" | "source"> {
  position: string;
  event: ForgeEvent | Alert;
  tries: number;
}

export interface Handled {
  fate: Fate;
  reason: string;
  jobs?: string[];
}

/** A redelivery changes nothing, unless the first one failed: then it is tried again. */
export async function saveDelivery(
  db: Queryable,
  delivery: NewDelivery,
): Promise<{ delivery: WebhookDelivery; isNew: boolean }> {
  const { id, source, name, repo, lane, sender, event, reason } = delivery;
  const saved = await db.query<Row>(
    `INSERT INTO pullwright.deliveries AS first (id, source, name, repo, lane, sender, event, fate, reason)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
     ON CONFLICT (id, source) DO UPDATE SET event = $7, fate = $8, reason = $9, tries = 0, due_at = now()
     WHERE first.fate = 'failed' RETURNING ${COLUMNS}`,
    [id, source, name, repo, lane, sender, event, event ? "pending" : "ignored", reason],
  );
  if (saved.rows[0]) return { delivery: deliveryOf(saved.rows[0]), isNew: true };
  const { items } = await listDeliveries(db, { id, source, limit: 1 });
  return { delivery: items[0] as WebhookDelivery, isNew: false };
}

/** The first pending delivery of each lane, if it is due. */
export async function claimDeliveries(db: Queryable, limit: number): Promise<PendingDelivery[]> {
  const { rows } = await db.query<PendingDelivery>(
    `UPDATE pullwright.deliveries SET tries = tries + 1, due_at = now() + make_interval(secs => ${CLAIM_SECONDS})
     WHERE position = ANY(ARRAY(
       SELECT position FROM pullwright.deliveries
       WHERE fate = 'pending' AND due_at <= now()
         AND position IN (SELECT min(position) FROM pullwright.deliveries WHERE fate = 'pending' GROUP BY lane)
       ORDER BY position LIMIT $1 FOR UPDATE SKIP LOCKED))
     RETURNING position, id, source, event, tries`,
    [limit],
  );
  return rows;
}

/** With the fate `pending`, it is due again after `waitMs`. */
export async function settleDelivery(
  db: Queryable,
  position: string,
  { fate, reason, jobs = [] }: Handled,
  waitMs = 0,
): Promise<void> {
  await db.query(
    `UPDATE pullwright.deliveries SET fate = $2, reason = $3, jobs = $4, due_at = now() + make_interval(secs => $5),
       event = CASE WHEN $2 = 'pending' THEN event END
     WHERE position = $1 AND (fate = 'pending' OR $2 = 'started')`,
    [position, fate, reason, jobs, waitMs / 1000],
  );
}

/** Newest first. `filter.repo` is a repository's key. */
export async function listDeliveries(db: Queryable, filter: DeliveryFilter): Promise<Page<WebhookDelivery>> {
  const { id, source, fate, repo, cursor, limit } = filter;
  const { rows } = await db.query<Row>(
    `SELECT ${COLUMNS} FROM pullwright.deliveries
     WHERE ($1::text IS NULL OR id = $1) AND ($2::text IS NULL OR source = $2) AND ($3::text IS NULL OR fate = $3)
       AND ($4::text IS NULL OR lane = $4) AND ($5::bigint IS NULL OR position < $5)
     ORDER BY position DESC LIMIT $6`,
    [id ?? null, source ?? null, fate ?? null, repo ?? null, cursor ?? null, limit + 1],
  );
  return pageFrom(rows, limit, deliveryOf);
}

export async function forgetDeliveries(db: Queryable, keepDays: number): Promise<void> {
  await db.query(
    "DELETE FROM pullwright.deliveries WHERE received_at < now() - make_interval(days => $1) AND fate <> 'pending'",
    [keepDays],
  );
}

function deliveryOf({ position, receivedAt, ...delivery }: Row): WebhookDelivery {
  return { ...delivery, receivedAt: receivedAt.toISOString() };
}

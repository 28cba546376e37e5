import type { AuditEntry } from "../domain/access.ts";
import type { Page } from "../domain/receipt.ts";
import { batched } from "./batch.ts";
import type { Queryable } from "./database.ts";
import { iso } from "./tokens.ts";

export const insertAuditEntry = batched(
  async (db: Queryable, entries: Omit<AuditEntry, "id" | "time">[]): Promise<undefined> => {
    await db.query(
      `INSERT INTO pullwright.audit (actor, action, target, status, address)
       SELECT * FROM json_to_recordset($1) AS (actor text, action text, target text, status smallint, address text)`,
      [JSON.stringify(entries)],
      "insert audit entries",
    );
  },
);

/** Newest first. */
export async function listAudit(db: Queryable, page: { limit: number; cursor?: string }): Promise<Page<AuditEntry>> {
  const { rows } = await db.query<AuditEntry>(
    `SELECT id::text, ${iso("time")} AS time, actor, action, target, status, address FROM pullwright.audit
     WHERE $1::bigint IS NULL OR id < $1 ORDER BY audit.id DESC LIMIT $2`,
    [page.cursor ?? null, page.limit + 1],
  );
  const items = rows.slice(0, page.limit);
  return { items, nextCursor: rows.length > items.length ? (items.at(-1)?.id ?? null) : null };
}

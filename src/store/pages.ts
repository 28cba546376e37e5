import type { Page } from "../domain/receipt.ts";

/** `rows` were asked for with `limit + 1`, which tells whether there is another page. */
export function pageFrom<Row extends { position: string }, Item>(
  rows: Row[],
  limit: number,
  itemOf: (row: Row) => Item,
): Page<Item> {
  return {
    items: rows.slice(0, limit).map(itemOf),
    nextCursor: rows.length > limit ? (rows[limit - 1]?.position ?? null) : null,
  };
}

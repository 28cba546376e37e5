import type { Status } from "../domain/outcome.ts";
import type { Tally } from "../domain/reports.ts";
import { type Database, lock, type Queryable, transaction } from "./database.ts";

export const DURATION_BOUNDS_SECONDS = [10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200];

const where = (condition: string): string => `coalesce(sum(sign) FILTER (WHERE ${condition}), 0)`;

/** For each field of a tally, its column and how that is summed from the backlog. */
const SUMS: Record<keyof Tally, [column: string, sum: string]> = {
  succeeded: ["succeeded", where("status = 'succeeded'")],
  failed: ["failed", where("status = 'failed'")],
  skipped: ["skipped", where("status = 'skipped'")],
  cancelled: ["cancelled", where("status = 'cancelled'")],
  costUsd: ["cost_usd", "coalesce(sum(sign * cost_usd), 0)"],
  unpriced: ["unpriced", where("cost_usd IS NULL")],
  worked: ["worked", where("work_ms IS NOT NULL")],
  workMs: ["work_ms", "coalesce(sum(sign * work_ms), 0)"],
  opened: ["opened", where("pull_request IS NOT NULL")],
  merged: ["merged", where("pull_request = 'merged'")],
  closed: ["closed", where("pull_request = 'closed'")],
};

const each = (write: (column: string, sum: string, field: string) => string): string =>
  Object.entries(SUMS)
    .map(([field, [column, sum]]) => write(column, sum, field))
    .join(", ");

export async function foldTallies(db: Database): Promise<void> {
  if ((await db.query("SELECT FROM pullwright.tally_backlog LIMIT 1")).rows.length === 0) return;
  await transaction(db, async (tx) => {
    // Two folds at once could lock the same rows in opposite orders.
    await lock(tx, "tallies");
    await tx.query(
      `WITH moved AS (DELETE FROM pullwright.tally_backlog RETURNING *), counted AS (
         INSERT INTO pullwright.ending_counts AS total
         SELECT outcome, CASE WHEN work_ms IS NULL THEN 0 ELSE
           coalesce((SELECT min(bound) FROM unnest($1::float8[]) bound WHERE bound * 1000 >= work_ms), 'Infinity') END,
           count(*), coalesce(sum(work_ms), 0)
         FROM moved WHERE is_new_ending GROUP BY 1, 2
         ON CONFLICT (outcome, seconds) DO UPDATE
           SET endings = total.endings + excluded.endings, work_ms = total.work_ms + excluded.work_ms
       )
       INSERT INTO pullwright.tallies AS total (repo_key, hour, ${each((column) => column)})
       SELECT coalesce(repo_key, ''), hour, ${each((_column, sum) => sum)}
       FROM moved GROUP BY GROUPING SETS ((repo_key, hour), (hour))
       ON CONFLICT (repo_key, hour) DO UPDATE SET ${each((column) => `${column} = total.${column} + excluded.${column}`)}`,
      [DURATION_BOUNDS_SECONDS],
    );
  });
}

export interface Span {
  start: Date;
  periodHours: number;
  periods: number;
}

/** A tally for each period, the empty ones too, and last one for the whole span. */
export async function listTallies(db: Queryable, span: Span, repoKeys: string[] | null): Promise<Tally[]> {
  const { rows } = await db.query<Tally>(
    `WITH sums AS (
       SELECT floor(date_part('epoch', hour - $1) / 3600 / $2::int)::int AS period, ${each((column) => `sum(${column}) AS ${column}`)}
       FROM pullwright.tallies WHERE repo_key = ANY($4) AND hour >= $1 GROUP BY 1
     )
     SELECT ${each((column, _sum, field) => `round(coalesce(sum(${column}), 0)::numeric, 6)::float8 AS "${field}"`)}
     FROM generate_series(0, $3::int - 1) period LEFT JOIN sums USING (period) GROUP BY ROLLUP (period) ORDER BY period`,
    [span.start, span.periodHours, span.periods, repoKeys ?? [""]],
  );
  return rows;
}

export interface OpenJobs {
  count: number;
  oldestAt: Date | null;
}

export async function countOpenJobs(db: Queryable, status: Status, repoKeys: string[] | null): Promise<OpenJobs> {
  const { rows } = await db.query<OpenJobs>(
    `SELECT count, (SELECT created_at FROM pullwright.jobs WHERE position = first) AS "oldestAt" FROM (
       SELECT count(*)::int, min(position) AS first FROM pullwright.jobs
       WHERE status = $1 AND ($2::text[] IS NULL OR repo_key = ANY($2))
     ) AS open`,
    [status, repoKeys],
  );
  return rows[0] as OpenJobs;
}

export interface Totals {
  endings: { outcome: string; seconds: number; endings: number; workMs: number }[];
  spentUsd: number;
  pullRequests: Record<"open" | "merged" | "closed", number>;
}

/** Since the store was made. */
export async function readTotals(db: Queryable): Promise<Totals> {
  const endings = await db.query<Totals["endings"][number]>(
    'SELECT outcome, seconds, endings::float8, work_ms AS "workMs" FROM pullwright.ending_counts',
  );
  const { rows } = await db.query<Totals["pullRequests"] & Pick<Totals, "spentUsd">>(
    `SELECT (SELECT coalesce(sum(usd), 0)::float8 FROM pullwright.spending) AS "spentUsd",
       coalesce(sum(opened - merged - closed), 0)::int AS open, coalesce(sum(merged), 0)::int AS merged,
       coalesce(sum(closed), 0)::int AS closed
     FROM pullwright.tallies WHERE repo_key = ''`,
  );
  const { spentUsd, ...pullRequests } = rows[0] as (typeof rows)[number];
  return { endings: endings.rows, spentUsd, pullRequests };
}

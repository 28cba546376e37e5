import type { Status } from "../domain/outcome.ts";
import { HOUR_MS, type Span, spanOf, type Tally } from "../domain/reports.ts";
import { type Database, lock, type Queryable, transaction } from "./database.ts";

export const DURATION_BOUNDS_SECONDS = [10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200];
const ALL_DAYS = 36_500;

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
       INSERT INTO pullwright.tallies AS total (hours, automation, repo_key, start, ${each((column) => column)})
       SELECT CASE WHEN hour IS NULL THEN 24 ELSE 1 END, coalesce(automation, ''), coalesce(repo_key, ''),
         coalesce(hour, day), ${each((_column, sum) => sum)}
       FROM moved, date_trunc('day', hour, 'UTC') AS day
       GROUP BY ROLLUP (repo_key), GROUPING SETS (hour, day, (day, automation))
       HAVING automation IS NOT NULL OR grouping(automation) = 1
       ON CONFLICT (hours, automation, repo_key, start)
       DO UPDATE SET ${each((column) => `${column} = total.${column} + excluded.${column}`)}`,
      [DURATION_BOUNDS_SECONDS],
    );
  });
}

/** `repoKeys` is null for every repository. An automation's sums are kept only by the UTC day. */
export interface TallyFilter {
  repoKeys: string[] | null;
  automation?: string;
}

/** A tally for each period, the empty ones too, and one for the whole span. */
export async function readTallies(
  db: Database,
  { start, periodHours, periods }: Span,
  { repoKeys, automation = "" }: TallyFilter,
): Promise<{ periods: Tally[]; total: Tally }> {
  await foldTallies(db);
  const isWholeDays = periodHours % 24 === 0 && +start % (24 * HOUR_MS) === 0;
  const { rows } = await db.query<Tally>(
    `WITH sums AS (
       SELECT start, ${each((column) => `sum(${column}) AS ${column}`)} FROM pullwright.tallies
       WHERE hours = $4 AND automation = $5 AND repo_key = ANY($6) AND start >= $1 GROUP BY start
     )
     SELECT ${each((column, _sum, field) => `round(coalesce(sum(${column}), 0)::numeric, 6)::float8 AS "${field}"`)}
     FROM generate_series(0, $3::int - 1) period
     LEFT JOIN sums ON period = floor(date_part('epoch', start - $1) / 3600 / $2::int)::int
     GROUP BY ROLLUP (period) ORDER BY period`,
    [start, periodHours, periods, isWholeDays ? 24 : 1, automation, repoKeys ?? [""]],
  );
  return { periods: rows.slice(0, -1), total: rows.at(-1) as Tally };
}

/** Over the last `days` UTC days, with today. */
export async function readTally(db: Database, filter: TallyFilter, days = ALL_DAYS): Promise<Tally> {
  const { start } = spanOf(24, days, 0, Date.now());
  return (await readTallies(db, { start, periodHours: 24 * days, periods: 1 }, filter)).total;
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
}

/** Since the store was made. Neither ever falls. */
export async function readTotals(db: Database): Promise<Totals> {
  await foldTallies(db);
  const endings = await db.query<Totals["endings"][number]>(
    'SELECT outcome, seconds, endings::float8, work_ms AS "workMs" FROM pullwright.ending_counts',
  );
  const spent = await db.query<{ usd: number | null }>("SELECT sum(usd)::float8 AS usd FROM pullwright.spending");
  return { endings: endings.rows, spentUsd: spent.rows[0]?.usd ?? 0 };
}

import type { MergeStats, MergeStatsFilter, OwnPullRequest, PullRequestFilter } from "../domain/pull-requests.ts";
import type { Page } from "../domain/receipt.ts";
import type { Queryable } from "./database.ts";
import { pageFrom } from "./pages.ts";

const COST = "(progress -> 'usage' ->> 'costUsd')::numeric";
/** An unknown cost makes the sum unknown. */
const TOTAL_COST = `CASE WHEN count(*) = count(${COST}) THEN coalesce(sum(${COST}), 0)::float8 END`;
const PULLS = `
  pullwright.pull_requests pull JOIN pullwright.jobs opener ON opener.id = pull.opened_by
  WHERE ($1::text IS NULL OR pull.repo_key = $1) AND ($2::text IS NULL OR opener.automation = $2)
    AND ($3::int IS NULL OR opened_at > now() - make_interval(days => $3))`;

type Row = Omit<OwnPullRequest, "openedAt" | "closedAt"> & { position: string; openedAt: Date; closedAt: Date | null };

function valuesOf({ repo, automation, days }: MergeStatsFilter): unknown[] {
  return [repo ?? null, automation ?? null, days ?? null];
}

/** Newest first. `filter.repo` is a repository's key. */
export async function listOwnPullRequests(db: Queryable, filter: PullRequestFilter): Promise<Page<OwnPullRequest>> {
  const { rows } = await db.query<Row>(
    `SELECT page.position, repo, number, url, state, title, branch, automation, spent.*,
       opened_at AS "openedAt", closed_at AS "closedAt"
     FROM (
       SELECT pull.*, opener.automation FROM ${PULLS}
         AND ($4::text IS NULL OR state = $4) AND ($5::bigint IS NULL OR pull.position < $5)
       ORDER BY pull.position DESC LIMIT $6
     ) page, LATERAL (
       SELECT coalesce(array_agg(id ORDER BY job.position), '{}') AS jobs, ${TOTAL_COST} AS "costUsd"
       FROM pullwright.jobs job WHERE job.repo_key = page.repo_key AND pull_request = page.number
     ) spent ORDER BY page.position DESC`,
    [...valuesOf(filter), filter.state ?? null, filter.cursor ?? null, filter.limit + 1],
  );
  return pageFrom(rows, filter.limit, ({ position, openedAt, closedAt, ...pull }) => ({
    ...pull,
    openedAt: openedAt.toISOString(),
    closedAt: closedAt?.toISOString() ?? null,
  }));
}

/** `filter.repo` is a repository's key. Jobs on plain git can open no pull request, so only those on `forgeUrls` count. */
export async function mergeStats(db: Queryable, filter: MergeStatsFilter, forgeUrls: string[]): Promise<MergeStats> {
  const count = (state: string): string => `(count(*) FILTER (WHERE state = '${state}'))::int AS ${state}`;
  const { rows } = await db.query<Omit<MergeStats, "mergeRate" | "costPerMergedUsd">>(
    `SELECT ${["open", "merged", "closed"].map(count).join(", ")}, (
       SELECT ${TOTAL_COST} FROM pullwright.jobs
       WHERE ($1::text IS NULL OR repo_key = $1) AND ($2::text IS NULL OR automation = $2)
         AND ($3::int IS NULL OR created_at > now() - make_interval(days => $3))
         AND attempt > 0 AND repo_key ^@ ANY($4::text[])
     ) AS "costUsd" FROM ${PULLS}`,
    [...valuesOf(filter), forgeUrls.map((url) => `${url.toLowerCase()}/`)],
  );
  const totals = rows[0] as (typeof rows)[number];
  const { merged, closed, costUsd } = totals;
  return {
    ...totals,
    mergeRate: merged + closed > 0 ? merged / (merged + closed) : null,
    costPerMergedUsd: merged > 0 && costUsd !== null ? costUsd / merged : null,
  };
}

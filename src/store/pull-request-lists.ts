import type { OwnPullRequest, PullRequestFilter } from "../domain/pull-requests.ts";
import type { Page } from "../domain/receipt.ts";
import type { Queryable } from "./database.ts";
import { pageFrom } from "./pages.ts";

const COST = "(progress -> 'usage' ->> 'costUsd')::numeric";
/** An unknown cost makes the sum unknown. */
const TOTAL_COST = `CASE WHEN count(*) = count(${COST}) THEN coalesce(sum(${COST}), 0)::float8 END`;

type Row = Omit<OwnPullRequest, "openedAt" | "closedAt"> & { position: string; openedAt: Date; closedAt: Date | null };

/** Newest first. `filter.repo` is a repository's key. */
export async function listOwnPullRequests(db: Queryable, filter: PullRequestFilter): Promise<Page<OwnPullRequest>> {
  const { repo, automation, days, state, cursor, limit } = filter;
  const { rows } = await db.query<Row>(
    `SELECT page.position, repo, number, url, state, title, branch, automation, spent.*,
       opened_at AS "openedAt", closed_at AS "closedAt"
     FROM (
       SELECT pull.*, opener.automation FROM pullwright.pull_requests pull
       JOIN pullwright.jobs opener ON opener.id = pull.opened_by
       WHERE ($1::text IS NULL OR pull.repo_key = $1) AND ($2::text IS NULL OR opener.automation = $2)
         AND ($3::int IS NULL OR opened_at >= date_trunc('day', now(), 'UTC') - make_interval(hours => 24 * ($3 - 1)))
         AND ($4::text IS NULL OR state = $4) AND ($5::bigint IS NULL OR pull.position < $5)
       ORDER BY pull.position DESC LIMIT $6
     ) page, LATERAL (
       SELECT coalesce(array_agg(id ORDER BY job.position), '{}') AS jobs, ${TOTAL_COST} AS "costUsd"
       FROM pullwright.jobs job WHERE job.repo_key = page.repo_key AND pull_request = page.number
     ) spent ORDER BY page.position DESC`,
    [repo, automation, days, state, cursor, limit + 1].map((value) => value ?? null),
  );
  return pageFrom(rows, limit, ({ position, openedAt, closedAt, ...pull }) => ({
    ...pull,
    openedAt: openedAt.toISOString(),
    closedAt: closedAt?.toISOString() ?? null,
  }));
}

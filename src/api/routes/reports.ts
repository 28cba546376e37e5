import { Readable } from "node:stream";
import { z } from "zod";
import type { Status } from "../../domain/outcome.ts";
import { JobFilter, type Page, Receipt } from "../../domain/receipt.ts";
import { locateRepo } from "../../domain/repo.ts";
import { HOUR_MS, mergeStatsOf, Overview, OverviewQuery, SearchHit, SearchText, spanOf } from "../../domain/reports.ts";
import type { Database } from "../../store/database.ts";
import { type JobQuery, listJobs, listRepoKeys } from "../../store/job-lists.ts";
import { receiptOf } from "../../store/jobs.ts";
import { findExcerpts, indexGrowingLogs, indexJobs } from "../../store/search.ts";
import { countOpenJobs, readTallies } from "../../store/tallies.ts";
import { listWorkers } from "../../store/workers.ts";
import { reachOf, visibleRepos } from "../access/reach.ts";
import type { Api, ApiServices } from "../context.ts";
import { CSV_HEADER, csvLine } from "../csv.ts";
import { PROBLEMS } from "../problems.ts";
import { pageOf } from "./schemas.ts";

const NEWEST = 5;
/** A search first indexes this much of what the scheduler has not got to, so that it finds a job just sent. */
const CATCH_UP = 10;

export function reportRoutes(api: Api, { queue }: ApiServices): void {
  const { db } = queue;
  const get = <Query extends z.ZodType, Answer extends z.ZodType>(
    summary: string,
    querystring: Query,
    answer: Answer,
  ) => ({
    schema: { summary, querystring, response: { 200: answer, ...PROBLEMS } },
  });

  api.get("/v1/jobs", get("List jobs, newest first", JobFilter, pageOf(Receipt)), async ({ query, principal }) =>
    findJobs(db, { ...query, repoKeys: await visibleRepos(principal, queue, query.repo) }),
  );

  api.get(
    "/v1/jobs.csv",
    { schema: { summary: "All jobs that match, as CSV", querystring: JobFilter.omit({ limit: true, cursor: true }) } },
    async ({ query, principal }, reply) => {
      const repoKeys = await visibleRepos(principal, queue, query.repo);
      return reply
        .type("text/csv; charset=utf-8")
        .header("content-disposition", 'attachment; filename="jobs.csv"')
        .send(Readable.from(csvOf(db, { ...query, repoKeys, limit: 500 })));
    },
  );

  const SearchQuery = JobFilter.extend({ q: SearchText, limit: z.coerce.number().int().min(1).max(50).default(20) });
  api.get(
    "/v1/search",
    get("Search the logs of all jobs, running ones too", SearchQuery, pageOf(SearchHit)),
    async ({ query, principal }) => {
      const repoKeys = await visibleRepos(principal, queue, query.repo);
      await indexGrowingLogs(db, 1);
      const page = await findJobs(db, { ...query, repoKeys, within: "log" });
      const events = await findExcerpts(
        db,
        page.items.map(({ id }) => id),
        query.q,
      );
      return { ...page, items: page.items.map((job, index) => ({ job, event: events[index] ?? null })) };
    },
  );

  api.get(
    "/v1/repos",
    get("The repositories that have jobs", z.object({}), pageOf(z.string())),
    async ({ principal }) => {
      const { forges } = queue.config;
      const items = (await listRepoKeys(db)).filter(reachOf(principal, queue)).map((key) => {
        const { forge } = locateRepo(key, forges);
        return forge && forge.name === Object.keys(forges)[0] ? forge.path : key;
      });
      return { items, nextCursor: null };
    },
  );

  api.get(
    "/v1/overview",
    get("What needs a person, what runs, and sums over time", OverviewQuery, Overview),
    async ({ query, principal }) => overviewOf(db, query, await visibleRepos(principal, queue)),
  );
}

async function findJobs(db: Database, query: JobQuery): Promise<Page<Receipt>> {
  if (query.q) await indexJobs(db, CATCH_UP);
  const page = await listJobs(db, query);
  return { ...page, items: page.items.map(receiptOf) };
}

async function* csvOf(db: Database, query: JobQuery): AsyncGenerator<string> {
  yield CSV_HEADER;
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page: Page<Receipt> = await findJobs(db, { ...query, cursor });
    yield page.items.map(csvLine).join("");
    cursor = page.nextCursor;
  }
}

async function overviewOf(db: Database, query: OverviewQuery, repoKeys: string[] | null): Promise<Overview> {
  const { days, utcOffsetHours } = query;
  // UTC days are summed already, which a long span needs.
  const span = days === 1 ? spanOf(1, 24, 0, Date.now()) : spanOf(24, days, days > 7 ? 0 : utcOffsetHours, Date.now());
  const newest = async (status: Status): Promise<Receipt[]> =>
    (await findJobs(db, { status, repoKeys, limit: NEWEST })).items;
  const open = async (status: Status): Promise<Overview["running"]> => ({
    count: (await countOpenJobs(db, status, repoKeys)).count,
    items: await newest(status),
  });
  const [{ periods, total }, awaitingApproval, running, failed, queued, workers] = await Promise.all([
    readTallies(db, span, { repoKeys }),
    open("awaiting_approval"),
    open("running"),
    newest("failed"),
    countOpenJobs(db, "queued", repoKeys),
    listWorkers(db),
  ]);
  const startOf = (index: number): string => new Date(+span.start + index * span.periodHours * HOUR_MS).toISOString();
  return {
    awaitingApproval,
    running,
    failed: { count: total.failed, items: failed.filter(({ finishedAt }) => (finishedAt ?? "") >= startOf(0)) },
    queued: { count: queued.count, oldestAt: queued.oldestAt?.toISOString() ?? null },
    workers: workers.map(({ variables, ...worker }) => worker),
    periods: periods.map((tally, index) => ({ start: startOf(index), ...tally })),
    total,
    pullRequests: mergeStatsOf(total),
  };
}

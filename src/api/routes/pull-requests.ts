import { MergeStats, MergeStatsFilter, OwnPullRequest, PullRequestFilter } from "../../domain/pull-requests.ts";
import { locateRepo } from "../../domain/repo.ts";
import { mergeStatsOf } from "../../domain/reports.ts";
import { listOwnPullRequests } from "../../store/pull-request-lists.ts";
import { readTally } from "../../store/tallies.ts";
import type { Api, ApiServices } from "../context.ts";
import { PROBLEMS } from "../problems.ts";
import { pageOf } from "./schemas.ts";

export function pullRequestRoutes(api: Api, { queue: { db, config } }: ApiServices): void {
  const keyed = <Filter extends MergeStatsFilter>(filter: Filter): Filter => ({
    ...filter,
    repo: filter.repo && locateRepo(filter.repo, config.forges).key,
  });

  api.get(
    "/v1/pull-requests",
    {
      schema: {
        summary: "List our pull requests with their state and cost, newest first",
        querystring: PullRequestFilter,
        response: { 200: pageOf(OwnPullRequest), ...PROBLEMS },
      },
    },
    ({ query }) => listOwnPullRequests(db, keyed(query)),
  );

  api.get(
    "/v1/pull-requests/stats",
    {
      schema: {
        summary: "The merge rate, and the cost of a merged pull request",
        querystring: MergeStatsFilter,
        response: { 200: MergeStats, ...PROBLEMS },
      },
    },
    async ({ query }) => {
      const { repo, automation, days } = keyed(query);
      return mergeStatsOf(await readTally(db, { repoKeys: repo ? [repo] : null, automation }, days));
    },
  );
}

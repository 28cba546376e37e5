import { type DeliveryFilter, ForgesClient, type PullRequestFilter } from "../../client/forges.ts";
import { withClient } from "../connect.ts";
import type { JsonOption } from "../options.ts";
import { formatDeliveries, formatPullRequests } from "../output/forges.ts";
import { print } from "../output/print.ts";

export async function deliveries({ json, ...filter }: JsonOption & Partial<DeliveryFilter>): Promise<void> {
  const page = await withClient((client) => new ForgesClient(client).deliveries(filter));
  print({ json }, page, () => formatDeliveries(page));
}

export async function pulls({ json, ...filter }: JsonOption & Partial<PullRequestFilter>): Promise<void> {
  const { repo, automation, days } = filter;
  const [page, stats] = await withClient((client) => {
    const forges = new ForgesClient(client);
    return Promise.all([forges.pullRequests(filter), forges.mergeStats({ repo, automation, days })]);
  });
  print({ json }, { ...page, stats }, () => formatPullRequests(page, stats));
}

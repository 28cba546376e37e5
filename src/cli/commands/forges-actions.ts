import { type DeliveryFilter, ForgesClient, type MergeStats, type PullRequestFilter } from "../../client/forges.ts";
import type { Page } from "../../domain/receipt.ts";
import { formatCost, oneLine } from "../../domain/text.ts";
import { withClient } from "../connect.ts";
import type { JsonOption } from "../options.ts";
import { columns, print } from "../output/print.ts";

export async function deliveries({ json, ...filter }: JsonOption & Partial<DeliveryFilter>): Promise<void> {
  const page = await withClient((client) => new ForgesClient(client).deliveries(filter));
  const none = "No deliveries. One with a wrong signature is not kept: look at the sender's own list.";
  print({ json }, page, () =>
    table(page, none, ["RECEIVED (UTC)", "ID", "EVENT", "REPO", "FATE", "REASON"], (each) => [
      ...[minuteOf(each.receivedAt), oneLine(each.id, 36), each.event, each.repo ?? each.source],
      ...[each.fate, each.reason ?? ""],
    ]),
  );
}

export async function pulls({ json, ...filter }: JsonOption & Partial<PullRequestFilter>): Promise<void> {
  const { repo, automation, days } = filter;
  const [page, stats] = await withClient((client) => {
    const forges = new ForgesClient(client);
    return Promise.all([forges.pullRequests(filter), forges.mergeStats({ repo, automation, days })]);
  });
  const rows = table(page, "No pull requests.", ["OPENED (UTC)", "STATE", "COST", "URL", "TITLE"], (each) => [
    ...[minuteOf(each.openedAt), each.state, each.costUsd === null ? "unknown" : formatCost(each.costUsd)],
    ...[each.url, oneLine(each.title, 60)],
  ]);
  print({ json }, { ...page, stats }, () => `${rows}\n${summaryOf(stats)}`);
}

function summaryOf({ open, merged, closed, mergeRate, costPerMergedUsd }: MergeStats): string {
  return [
    `${open} open, ${merged} merged, ${closed} closed.`,
    ...(mergeRate === null ? [] : [`Merge rate: ${Math.round(mergeRate * 100)}%.`]),
    ...(merged === 0 ? [] : [`Per merged pull request: ${formatCost(costPerMergedUsd)}.`]),
  ].join(" ");
}

function table<Item>(
  { items, nextCursor }: Page<Item>,
  none: string,
  header: string[],
  rowOf: (item: Item) => string[],
): string {
  if (items.length === 0) return none;
  const rows = columns([header, ...items.map((item) => rowOf(item).map((cell) => oneLine(cell, 500)))]);
  return [...rows.map((row) => row.join("  ")), ...(nextCursor ? [`More: --cursor ${nextCursor}`] : [])].join("\n");
}

function minuteOf(time: string): string {
  return time.slice(0, 16).replace("T", " ");
}

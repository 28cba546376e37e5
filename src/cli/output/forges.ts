import type { WebhookDelivery } from "../../domain/deliveries.ts";
import type { MergeStats, OwnPullRequest } from "../../domain/pull-requests.ts";
import type { Page } from "../../domain/receipt.ts";
import { formatCost, oneLine } from "../../domain/text.ts";
import { costOf, minuteOf } from "./automations.ts";
import { columns } from "./print.ts";

export function formatDeliveries(page: Page<WebhookDelivery>): string {
  const none = "No deliveries. One with a wrong signature is not kept: look at the sender's own list.";
  return table(page, none, ["RECEIVED (UTC)", "ID", "EVENT", "REPO", "FATE", "REASON"], (each) => [
    ...[minuteOf(each.receivedAt), oneLine(each.id, 36), each.event, each.repo ?? each.source],
    ...[each.fate, each.reason ?? ""],
  ]);
}

export function formatPullRequests(page: Page<OwnPullRequest>, stats: MergeStats): string {
  const header = ["OPENED (UTC)", "STATE", "COST", "URL", "TITLE"];
  const rowOf = (each: OwnPullRequest): string[] => [
    minuteOf(each.openedAt),
    each.state,
    costOf(each),
    each.url,
    oneLine(each.title, 60),
  ];
  return `${table(page, "No pull requests.", header, rowOf)}\n${summaryOf(stats)}`;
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

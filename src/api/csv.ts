import type { Receipt } from "../domain/receipt.ts";
import { printable } from "../domain/text.ts";

const COLUMNS: Record<string, (job: Receipt) => string | number | null | undefined> = {
  id: (job) => job.id,
  createdAt: (job) => job.createdAt,
  finishedAt: (job) => job.finishedAt,
  status: (job) => job.status,
  outcome: (job) => job.outcome,
  repo: (job) => job.repo,
  automation: (job) => job.trigger.automation,
  by: (job) => job.trigger.by,
  model: (job) => job.agent?.model,
  inputTokens: (job) => job.usage.inputTokens,
  cachedTokens: (job) => job.usage.cachedTokens,
  outputTokens: (job) => job.usage.outputTokens,
  costUsd: (job) => job.usage.costUsd,
  pullRequest: (job) => job.pullRequest?.url,
  pullRequestState: (job) => job.pullRequest?.state,
  reason: (job) => job.reason,
  task: (job) => job.task,
};

/** The byte order mark makes Excel read UTF-8. */
export const CSV_HEADER = `\uFEFF${Object.keys(COLUMNS).join(",")}\r\n`;

export function csvLine(job: Receipt): string {
  const cells = Object.values(COLUMNS).map((read) => read(job) ?? "");
  return `${cells.map((cell) => (typeof cell === "string" && cell ? quoted(cell) : cell)).join(",")}\r\n`;
}

/**
 * A spreadsheet runs a cell that starts like a formula, quoted or not. Where it splits at semicolons or tabs it ignores
 * our quotes, so a cell may also start after one of those or a line break.
 */
function quoted(text: string): string {
  const inert = printable(text).replace(/(^|[;\t\n])(?=[ "]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${inert.replaceAll('"', '""')}"`;
}

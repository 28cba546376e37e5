import type { Page, Receipt } from "../../domain/receipt.ts";
import { formatCost, oneLine } from "../../domain/text.ts";
import { columns, paint, STATUS_STYLES } from "./print.ts";

export function formatJobs({ items, nextCursor }: Page<Receipt>, stream: NodeJS.WriteStream): string {
  if (items.length === 0) return 'No jobs. Start one with: pullwright run <repo> "<task>"';
  const [header = [], ...rows] = columns([
    ["ID", "RESULT", "CREATED (UTC)", "COST", "REPO", "TASK"],
    ...items.map((job) => [
      job.id,
      job.outcome ?? job.status,
      job.createdAt.slice(0, 16).replace("T", " "),
      job.usage.costUsd === null ? "unknown" : formatCost(job.usage.costUsd),
      job.repo.length > 32 ? `…${job.repo.slice(-31)}` : job.repo,
      oneLine(job.task, 50),
    ]),
  ]);
  const lines = rows.map(([id, result = "", ...rest], index) =>
    [id, paint(stream, STATUS_STYLES[(items[index] as Receipt).status], result), ...rest].join("  "),
  );
  const more = nextCursor ? [paint(stream, "dim", `More: --cursor ${nextCursor}`)] : [];
  return [paint(stream, "dim", header.join("  ")), ...lines, ...more].join("\n");
}

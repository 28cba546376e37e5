import type { Receipt } from "../../domain/receipt.ts";
import { formatCost, formatDuration, oneLine, plural, printable } from "../../domain/text.ts";
import { gateLines } from "./gate.ts";
import { paint, STATUS_STYLES } from "./print.ts";

const LABEL_WIDTH = 14;

export function formatReceipt(receipt: Receipt, stream: NodeJS.WriteStream): string {
  const { id, status, outcome, reason, repo, task, base, change, pullRequest, gate, agent, usage, sandbox } = receipt;
  const tokens = `${plural(usage.inputTokens, "token")} in (${usage.cachedTokens.toLocaleString("en-US")} cached), ${usage.outputTokens.toLocaleString("en-US")} out`;
  const times = Object.entries(receipt.timings).map(([key, ms]) => `${key.replace(/Ms$/, "")} ${formatDuration(ms)}`);
  const rows: Record<string, string | null | undefined | false> = {
    Job: `${id}${receipt.attempts > 1 ? `, attempt ${receipt.attempts}` : ""}`,
    Task: oneLine(task, 200),
    Repository: base ? `${repo}, ${base.branch} at ${base.commit.slice(0, 10)}` : repo,
    Change:
      change &&
      `${change.title}\n${change.commit.slice(0, 10)}, ${plural(change.files, "file")}, +${change.additions} -${change.deletions}`,
    "Left out": change?.leftOut.join(", "),
    "Pull request": pullRequest?.url,
    Measured: gate && gateLines(gate).join("\n"),
    Approved: receipt.approval && `by ${receipt.approval.by} at ${receipt.approval.at}`,
    "Agent claims": agent?.summary && oneLine(agent.summary, 300),
    Refused: receipt.refusedHosts.map(({ host, fix }) => `${host}, allow with ${fix}`).join("\n"),
    Model: agent && `${agent.model}, ${plural(usage.steps, "step")}, ${tokens}, ${formatCost(usage.costUsd)}`,
    Sandbox: sandbox && `${sandbox.kind} (${sandbox.image}), ${sandbox.mode}, limits by ${sandbox.limitsBy}`,
    Time: times.join(", "),
  };
  const lines = Object.entries(rows).flatMap(([label, value]) =>
    value
      ? `  ${paint(stream, "dim", label.padEnd(LABEL_WIDTH))}${printable(value).replaceAll("\n", `\n  ${" ".repeat(LABEL_WIDTH)}`)}`
      : [],
  );
  const headline = paint(
    stream,
    STATUS_STYLES[status],
    paint(stream, "bold", outcome ? `${status}: ${outcome}` : status),
  );
  return [headline, ...(reason ? [printable(reason)] : []), "", ...lines].join("\n");
}

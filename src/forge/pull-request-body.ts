import type { GateResult } from "../domain/gate.ts";
import type { Progress } from "../domain/receipt.ts";
import { formatCost, formatDuration, oneLine, plural } from "../domain/text.ts";
import { splitSummary } from "./commit-message.ts";
import { code, quoted } from "./markdown.ts";

// Escaping can triple a text, and a body may have 65,536 characters.
const MAX_ACCOUNT_CHARS = 8000;
const MAX_TASK_CHARS = 3000;

export interface BodyFacts extends Progress {
  id: string;
  task: string;
  receiptUrl?: string;
}

/** Our measurements come first, and all that the model wrote is a quotation under its name. */
export function pullRequestBody({ id, task, receiptUrl, gate, agent, usage, approval, change }: BodyFacts): string {
  const { account } = splitSummary(agent?.summary ?? "", task);
  const tokens = plural(usage.inputTokens + usage.outputTokens, "token");
  const receipt = receiptUrl ? `[Receipt](${receiptUrl})` : `Receipt: ${code(`pullwright jobs show ${id}`)}`;
  return [
    "### Measured by Pullwright",
    ...(gate ? evidence(gate) : []),
    approval && approval.commit === change?.commit ? `Approved for publication by ${code(approval.by)}.` : "",
    "### The agent's account",
    `Written by ${code(agent?.model ?? "no model")}, and not verified.`,
    quoted(account || "(It gave none.)", MAX_ACCOUNT_CHARS),
    `<details><summary>Task</summary>\n\n${quoted(task, MAX_TASK_CHARS)}\n\n</details>`,
    [formatCost(usage.costUsd), plural(usage.steps, "step"), tokens, receipt].join(" · "),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function evidence({ commit, checks, findings }: GateResult): string[] {
  const rows = checks.map(
    ({ name, command, passed, ms }) =>
      `| ${code(name)} | ${code(oneLine(command, 120))} | ${passed ? "passed" : "**failed**"} | ${formatDuration(ms)} |`,
  );
  const table = ["| Check | Command | Result | Time |", "|---|---|---|---|", ...rows].join("\n");
  return [
    ...(rows.length > 0 ? [`These checks ran on ${commit} in a fresh sandbox.`, table] : []),
    ...findings.map(({ kind, message }) => `**${kind}:**\n${quoted(message, 500)}`),
  ];
}

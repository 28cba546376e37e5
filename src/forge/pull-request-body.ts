import { type ClassedTest, type Finding, type GateResult, proofSummary, testsSummary } from "../domain/gate.ts";
import type { Progress } from "../domain/receipt.ts";
import { formatCost, formatDuration, oneLine, plural } from "../domain/text.ts";
import { describeToolchains } from "../domain/toolchain.ts";
import { splitSummary } from "./commit-message.ts";
import { code, quoted } from "./markdown.ts";

// Escaping can triple a text, and a body may have 65,536 characters.
const MAX_ACCOUNT_CHARS = 8000;
const MAX_TASK_CHARS = 3000;
const MAX_FINDINGS = 5;
const MAX_NAMED_TESTS = 5;

interface BodyFacts extends Progress {
  id: string;
  task: string;
  receiptUrl?: string;
}

/** Our measurements come first, and all that the model wrote is a quotation under its name. */
export function pullRequestBody(facts: BodyFacts): string {
  const { id, task, receiptUrl, gate, toolchains, agent, usage, approval, change } = facts;
  const { account } = splitSummary(agent?.summary ?? "", task);
  const tokens = plural(usage.inputTokens + usage.outputTokens, "token");
  const receipt = receiptUrl ? `[Receipt](${receiptUrl})` : `Receipt: ${code(`pullwright jobs show ${id}`)}`;
  return [
    "### Measured by Pullwright",
    ...(gate ? evidence(gate) : []),
    toolchains.length > 0 ? `Toolchains: ${code(oneLine(describeToolchains(toolchains), 500))}` : "",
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

function evidence(gate: GateResult): string[] {
  const { commit, base, checks, findings, allowed } = gate;
  // A hidden check stays hidden from the agents that will read this pull request.
  const rows = checks.map((check) => {
    const command = check.hidden ? "hidden" : code(oneLine(check.command, 120));
    const onBase = check.passedOnBase === null ? "" : check.passedOnBase ? "passed" : "failed";
    const cells = [code(check.name), command, onBase, check.passed ? "passed" : "**failed**", testsSummary(check)];
    return `| ${cells.join(" | ")} | ${formatDuration(check.ms)} |`;
  });
  const table = ["| Check | Command | Base | Change | Tests | Time |", "|---|---|---|---|---|---|", ...rows].join("\n");
  const notable = checks.flatMap((check) => (check.hidden ? [] : (check.tests?.notable ?? [])));
  const named = (label: string, isWanted: (test: ClassedTest) => boolean | undefined): string => {
    const tests = notable.filter(isWanted);
    const names = tests.slice(0, MAX_NAMED_TESTS).map(({ name }) => code(oneLine(name, 100)));
    return names.length > 0 ? `${label}: ${names.join(", ")}${tests.length > names.length ? ", …" : ""}` : "";
  };
  const shown = (all: Finding[], note: string): string[] =>
    all.slice(0, MAX_FINDINGS).map(({ kind, message }) => `**${kind}${note}:**\n${quoted(message, 500)}`);
  return [
    ...(rows.length > 0
      ? [`These checks ran on ${commit} and on its base, ${base}, each in a fresh sandbox.`, table]
      : []),
    proofSummary(gate).join(" "),
    named("Fixed", (test) => test.class === "fixed"),
    named("Failing without the change", (test) => test.failsWithoutChange),
    named("Flaky", (test) => test.class === "flaky"),
    ...shown(findings, ""),
    ...shown(allowed, " (allowed by the job's settings)"),
  ];
}

import type { ToolCall } from "../../domain/agent.ts";
import type { JobEvent } from "../../domain/events.ts";
import { formatCost, formatDuration, oneLine, plural } from "../../domain/text.ts";
import { describeToolchains } from "../../domain/toolchain.ts";
import { checkLine, gateLines } from "./gate.ts";
import { describeToolsetEvent } from "./toolset-events.ts";

export interface Description {
  line: string;
  /** Shown by `jobs logs`. */
  detail?: string;
  /** Too fine for a job's live progress. */
  isMinor?: boolean;
}

export function describeEvent(event: JobEvent): Description | undefined {
  const { type, data } = event;
  switch (type) {
    case "job.started":
      return { line: `Attempt ${data.attempt} on ${data.worker}`, isMinor: data.attempt === 1 };
    case "job.planned": {
      const checks = data.checks.map(({ command }) => oneLine(command, 60)).join(", ") || "none";
      return {
        line: `Base ${data.base.branch} at ${data.base.commit.slice(0, 10)}; checks: ${checks}`,
        detail: data.setup ?? undefined,
      };
    }
    case "job.note":
      return { line: oneLine(data.text, 200) };
    case "job.postponed":
      return { line: oneLine(data.reason, 300) };
    case "sandbox.restored":
      return { line: `Restored the workspace, and ran ${plural(data.repeated, "call")} again` };
    case "job.retried":
      return { line: `Retried by ${data.by}` };
    case "job.approved":
      return { line: `Approved by ${data.by}` };
    case "job.finished":
      return { line: `${data.outcome ?? data.status}: ${data.reason}`, isMinor: true };
    case "setup.finished":
      return {
        line: data.cached ? "Setup from a snapshot" : `Setup took ${formatDuration(data.ms)}`,
        detail: data.output,
      };
    case "condition.checked":
      return { line: `If ${oneLine(data.command, 60)}: ${data.isMet ? "met" : "not met"}`, detail: data.output };
    case "toolchains.resolved":
      return { line: `Toolchains: ${describeToolchains(data.toolchains)}` };
    case "sandbox.refused":
      return { line: `Refused a connection to ${data.host}`, detail: data.fix };
    case "step.started":
      return { line: `Step ${data.number}: ${data.kind === "run" ? "$ " : ""}${oneLine(data.text, 100)}` };
    case "step.finished":
      return { line: `Step ${data.number} ${data.status}`, detail: data.output, isMinor: data.status === "passed" };
    case "conversation.started":
      return data.purpose === "summary"
        ? { line: "Summarising the history" }
        : { line: "System prompt", detail: data.system, isMinor: true };
    case "model.prompt":
      return { line: "Prompt", detail: data.text, isMinor: true };
    case "model.reply": {
      const line = `Reply from ${data.model}: ${data.usage.inputTokens} tokens in, ${data.usage.outputTokens} out, ${formatCost(data.costUsd)}`;
      return { line, detail: [data.reasoning, data.text].filter(Boolean).join("\n\n"), isMinor: true };
    }
    case "model.retry":
      return { line: `${data.error} Trying again in ${formatDuration(data.waitMs)}` };
    case "tool.call":
      return {
        line: describeCall(data),
        detail: data.name === "bash" && data.arguments.length < 100 ? undefined : data.arguments,
      };
    case "tool.result":
      return {
        line: `${data.failed ? "Failed" : "Done"} in ${formatDuration(data.ms)}`,
        detail: data.text,
        isMinor: true,
      };
    case "agent.finished":
      return { line: `The agent ${data.gaveUp ? "gives up" : "claims"}: "${oneLine(data.summary, 100)}"` };
    case "change.taken":
      return {
        line: data.change
          ? `Change: ${plural(data.change.files, "file")}, +${data.change.additions} -${data.change.deletions}`
          : "No change",
      };
    case "gate.baseline":
      return {
        line: `On the base${data.cached ? " (cached)" : ""}: ${data.checks.map(checkLine).join("; ")}`,
        detail: data.checks.map((check) => check.output).join("\n"),
      };
    case "gate.finished":
      return {
        line: `Gate: ${gateLines(data).join("; ")}`,
        detail: data.checks.map((check) => check.output).join("\n"),
      };
    case "gate.questioned":
      return { line: "The findings go to the agent" };
    case "gate.reviewed":
      return { line: `Review by ${data.model}: "${oneLine(data.text, 100)}"`, detail: data.text };
    case "gate.rebased":
      return { line: `${data.base.branch} has moved into conflict, so the change is done again on it` };
    case "gate.repair":
      return { line: `Back to the agent, repair round ${data.round}` };
    case "publish.started":
      return { line: `Pushing ${data.commit.slice(0, 10)} to ${data.branch}` };
    default:
      return describeToolsetEvent(event);
  }
}

export function describeCall({ name, arguments: text }: ToolCall): string {
  const quoted = /"(?:command|path)"\s*:\s*("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-f]{4})*")/iu.exec(
    text.slice(0, 10_000),
  )?.[1];
  return oneLine(`${name === "bash" ? "$" : name} ${quoted ? JSON.parse(quoted) : text}`, 120);
}

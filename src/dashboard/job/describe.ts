import type { JobEvent } from "../../client/client.ts";
import { argumentsOf, textOfEvent } from "../../domain/words.ts";
import { count, counted, duration, label, money } from "../format.ts";

export const KINDS = { model: "Model", tool: "Tools", gate: "Gate", wire: "Wire", job: "Job" };

/** How the trajectory shows one event. */
export interface Description {
  title: string;
  summary?: string;
  figures?: string;
  reasoning?: string;
  prose?: string;
  output?: string;
  isBad?: boolean;
}

export function kindOf({ type }: JobEvent): keyof typeof KINDS {
  if (type === "model.settings" || type === "conversation.started") return "wire";
  if (/^(model|agent)\./.test(type)) return "model";
  if (/^(tool|step)\./.test(type)) return "tool";
  return /^(gate|change)\./.test(type) ? "gate" : "job";
}

/** `step` is the number of model replies so far. An event with no case here still shows its text and its data. */
export function describe(event: JobEvent, step: number): Description {
  const { type, data } = event;
  switch (type) {
    case "model.reply": {
      const { inputTokens, cachedTokens, outputTokens } = data.usage;
      const figures = [
        `${count(inputTokens)} context`,
        `${count(cachedTokens)} cached`,
        `${count(outputTokens)} out`,
        money(data.costUsd),
        duration(data.ms),
      ];
      return { title: `Step ${step}`, figures: figures.join(" · "), reasoning: data.reasoning, prose: data.text };
    }
    case "model.prompt":
      return { title: "Prompt", prose: data.text };
    case "model.settings":
      return {
        title: "Settings",
        summary: `${data.model} over ${data.protocol}`,
        output: JSON.stringify(data.settings),
      };
    case "conversation.started":
      return {
        title: "Conversation",
        summary: `System prompt, and the tools ${data.tools.map(({ name }) => name).join(", ")}`,
      };
    case "tool.call": {
      const input = argumentsOf(data);
      const entries = typeof input === "object" && input ? Object.entries(input) : [["input", input]];
      const show = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
      return {
        title: data.name,
        output: entries
          .map(([key, value]) => (key === "command" ? `$ ${show(value)}` : `${key}: ${show(value)}`))
          .join("\n"),
      };
    }
    case "tool.result":
      return {
        title: data.failed ? "Failed" : "Result",
        figures: duration(data.ms),
        output: data.text,
        isBad: data.failed,
      };
    case "step.finished":
      return { title: `Step ${data.status}`, summary: data.text, output: data.output, isBad: data.status === "failed" };
    case "setup.finished":
      return {
        title: "Setup",
        summary: data.cached ? "From a snapshot" : "Ran",
        figures: duration(data.ms),
        output: data.output || undefined,
      };
    case "job.phase":
      return { title: "Phase", summary: label(data.phase) };
    case "job.started":
      return { title: `Attempt ${data.attempt}`, summary: `On ${data.worker}` };
    case "job.planned":
      return {
        title: "Plan",
        summary: `From ${data.base.branch} to ${data.branch}, with ${counted(data.checks.length, "check")}`,
      };
    case "job.finished":
      return { title: label(data.outcome ?? data.status), prose: data.reason, isBad: data.status === "failed" };
    case "sandbox.started":
      return { title: "Sandbox", summary: `${data.kind}, ${data.mode}` };
    case "change.taken":
      return {
        title: "Change",
        summary: data.change
          ? `${counted(data.change.files, "file")}, +${data.change.additions} −${data.change.deletions}`
          : "None",
      };
    case "gate.baseline":
      return {
        title: "Baseline",
        summary: data.checks.map(({ name, passed }) => `${name} ${passed ? "passed" : "failed"}`).join(", "),
      };
    case "gate.finished":
      return {
        title: "Gate",
        summary: label(data.verdict),
        prose: data.findings.map(({ message }) => message).join("\n"),
        isBad: data.verdict === "red",
      };
    default:
      return {
        title: label(type.replace(".", " ")),
        summary: textOfEvent(event).slice(0, 300).replaceAll("\n", " · "),
      };
  }
}

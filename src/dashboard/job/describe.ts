import type { JobEvent } from "../../client/client.ts";
import type { ToolCall } from "../../domain/agent.ts";
import { unwrapped } from "../../domain/events.ts";
import { describeToolchains } from "../../domain/toolchain.ts";
import { argumentsOf, textOfEvent } from "../../domain/words.ts";
import { counted, duration, label, money, roughly, VERDICTS } from "../format.ts";

export const KINDS = { model: "Model", tool: "Tools", gate: "Gate", wire: "Wire", job: "Job" };

/** How the trajectory shows one event. */
export interface Description {
  title: string;
  summary?: string;
  figures?: string;
  reasoning?: string;
  prose?: string;
  output?: string;
  /** Shown only once the event is opened. */
  detail?: string;
  tone?: "good" | "warn" | "bad";
}

export function kindOf(event: JobEvent): keyof typeof KINDS {
  const { type } = event.type === "subagent.event" ? unwrapped(event) : event;
  if (type === "model.settings" || type === "conversation.started") return "wire";
  if (/^(model|agent|acp)\./.test(type)) return "model";
  if (/^(tool|step|script)\./.test(type)) return "tool";
  return /^(gate|change)\./.test(type) ? "gate" : "job";
}

/** `step` is the number of model replies so far. An event with no case here still shows its text and its data. */
export function describe(event: JobEvent, step: number): Description {
  if (event.type === "subagent.event") {
    const inner = describe(unwrapped(event), step);
    return {
      ...inner,
      title: `Subagent ${event.data.child}: ${inner.figures && !inner.output ? "Reply" : inner.title}`,
    };
  }
  const text = (): string => textOfEvent(event).slice(0, 300).replaceAll("\n", " · ");
  return ofAgent(event, step) ?? ofGate(event) ?? ofJob(event) ?? { title: label(event.type), summary: text() };
}

function ofAgent({ type, data }: JobEvent, step: number): Description | undefined {
  switch (type) {
    case "model.reply": {
      const { inputTokens, cachedTokens, outputTokens } = data.usage;
      const tokens = [
        `${roughly(inputTokens)} context`,
        `${roughly(cachedTokens)} cached`,
        `${roughly(outputTokens)} out`,
      ];
      const figures = [...tokens, money(data.costUsd), duration(data.ms)].join(" · ");
      return { title: `Step ${step}`, figures, reasoning: data.reasoning, prose: data.text };
    }
    case "model.prompt":
      return data.text.split("\n", 8).length < 8
        ? { title: "Prompt", prose: data.text }
        : { title: "Prompt", output: data.text };
    case "model.retry":
      return { title: "Model error", prose: data.error, figures: `Again in ${duration(data.waitMs)}`, tone: "warn" };
    case "model.settings":
      return {
        title: "Settings",
        summary: `${data.model} over ${data.protocol}`,
        output: JSON.stringify(data.settings),
      };
    case "conversation.started":
      return {
        title: "System prompt",
        summary: `With the tools ${data.tools.map(({ name }) => name).join(", ") || "left out"}`,
        detail: data.system,
      };
    case "tool.call":
      return ofCall(data);
    case "tool.result":
      return {
        title: data.failed ? "Failed" : "Result",
        figures: duration(data.ms),
        output: data.text,
        tone: data.failed ? "bad" : undefined,
      };
    case "step.finished":
      return {
        title: `Step ${data.status}`,
        summary: data.text,
        output: data.output,
        tone: data.status === "failed" ? "bad" : undefined,
      };
    case "agent.finished":
      return { title: data.gaveUp ? "The agent gives up" : "The agent claims", summary: data.summary };
  }
}

/** An edit reads as a diff, in a terminal's colours. */
function ofCall(call: ToolCall): Description {
  const input = argumentsOf(call);
  const { path, ...rest } = (typeof input === "object" && input ? input : { input }) as Record<string, unknown>;
  const show = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  const lines = Object.entries(rest).map(([key, value]) => {
    if (key === "old") return `\x1b[31m${show(value).replace(/^/gm, "- ")}\x1b[0m`;
    if (key === "new") return `\x1b[32m${show(value).replace(/^/gm, "+ ")}\x1b[0m`;
    if (key === "content") return show(value);
    return key === "command" ? `$ ${show(value)}` : `${key}: ${show(value)}`;
  });
  return {
    title: call.name,
    summary: path === undefined ? undefined : show(path),
    output: lines.join("\n") || undefined,
  };
}

function ofGate({ type, data }: JobEvent): Description | undefined {
  const results = (checks: { name: string; passed: boolean }[]): string =>
    checks.map(({ name, passed }) => `${name} ${passed ? "passed" : "failed"}`).join(", ");
  switch (type) {
    case "change.taken": {
      const { change } = data;
      return {
        title: "Change",
        summary: change ? `${counted(change.files, "file")}, +${change.additions} −${change.deletions}` : "None",
      };
    }
    case "gate.configured":
      return { title: "Gate settings", summary: Object.keys(data.fields).join(", ") };
    case "gate.baseline":
      return { title: "On the base", summary: results(data.checks) };
    case "gate.finished": {
      const [tone, word] = VERDICTS[data.verdict];
      const prose = data.findings.map(({ message }) => message).join("\n");
      return { title: `Gate ${word.toLowerCase()}`, summary: results(data.checks), prose, tone };
    }
    case "gate.repair":
      return { title: "Back to the agent", summary: `Repair round ${data.round}` };
    case "gate.questioned":
      return { title: "Back to the agent", summary: "To answer the findings" };
    case "gate.reviewed":
      return {
        title: "Review",
        summary: data.model,
        figures: money(data.costUsd),
        prose: data.text,
        detail: data.prompt,
      };
  }
}

function ofJob({ type, data }: JobEvent): Description | undefined {
  switch (type) {
    case "job.started":
      return { title: `Attempt ${data.attempt}`, summary: `On ${data.worker}` };
    case "job.phase":
      return { title: label(data.phase) };
    case "job.planned":
      return {
        title: "Plan",
        summary: `From ${data.base.branch} to ${data.branch}, with ${counted(data.checks.length, "check")}`,
      };
    case "job.note":
      return { title: "Note", prose: data.text };
    case "job.approved":
    case "job.retried":
      return { title: label(type.slice(4)), summary: `By ${data.by}` };
    case "job.finished":
      return {
        title: label(data.outcome ?? data.status),
        prose: data.reason,
        tone: data.status === "failed" ? "bad" : undefined,
      };
    case "setup.finished":
      return {
        title: data.cached ? "Setup from a snapshot" : "Setup command",
        figures: duration(data.ms),
        output: data.output || undefined,
      };
    case "toolchains.resolved":
      return { title: "Toolchains", summary: describeToolchains(data.toolchains) };
    case "sandbox.started":
      return { title: "Sandbox", summary: `${data.kind}, ${data.mode}` };
    case "sandbox.refused":
      return { title: "Refused a connection", summary: data.host, detail: data.fix, tone: "warn" };
    case "publish.started":
      return { title: "Pushing", summary: `${data.commit.slice(0, 8)} to ${data.branch}` };
    case "publish.finished":
      return { title: "Published", summary: data.pullRequest?.url };
  }
}

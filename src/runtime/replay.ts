import type { ToolCall, ToolResult } from "../domain/agent.ts";
import { type JobEvent, lastEvent, unwrapped } from "../domain/events.ts";
import { outputVariables } from "../domain/workflow.ts";
import { answeredCalls } from "./conversation.ts";
import { WARNING } from "./repetition.ts";

export interface RecordedCall {
  /** Of its result. */
  seq: number;
  call: ToolCall;
  result: Pick<ToolResult, "text" | "failed">;
  /** The tools that its agent had. A workflow's command has `env` instead. */
  offered?: string[];
  env?: Record<string, string>;
}

/** The calls of the agent, of its subagents and of a workflow, in the order in which they ended. */
export function recordedCalls(events: readonly JobEvent[]): RecordedCall[] {
  const wrapped = events.filter((event) => event.type === "subagent.event");
  const children = [...new Set(wrapped.map(({ data }) => data.child))].map((child) =>
    wrapped.filter(({ data }) => data.child === child).map(unwrapped),
  );
  // A delegation is no more than its children's calls.
  const calls = [events, ...children].flatMap(callsIn).filter(({ call }) => call.name !== "delegate");
  return [...calls, ...commandsIn(events)].sort((a, b) => a.seq - b.seq);
}

function callsIn(events: readonly JobEvent[]): RecordedCall[] {
  const starts = events.filter((event) => event.type === "conversation.started");
  return answeredCalls(events).map(({ call, result }) => {
    const start = lastEvent(
      starts.filter(({ seq }) => seq < call.seq),
      "conversation.started",
    );
    return {
      seq: result.seq,
      call: call.data,
      result: result.data,
      offered: start?.data.tools.map(({ name }) => name),
    };
  });
}

function commandsIn(events: readonly JobEvent[]): RecordedCall[] {
  const steps = events.filter((event) => event.type === "step.finished");
  return steps.flatMap(({ seq, data: { kind, status, text, output } }, index) => {
    if (kind !== "run" || status === "skipped") return [];
    const env = outputVariables(steps.slice(0, index).map(({ data }) => data));
    const call = { id: "", name: "run", arguments: text };
    return { seq, call, env, result: { text: output, failed: status === "failed" } };
  });
}

/** Without what we added ourselves, which differs from one run to the next. */
export function comparable(text: string): string {
  return text.replace(WARNING, "").replace(/\/tmp\/output\/\w+/g, "/tmp/output/…");
}

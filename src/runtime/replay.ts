import type { ToolCall, ToolResult } from "../domain/agent.ts";
import { type EventData, type JobEvent, unwrapped } from "../domain/events.ts";
import { outputVariables } from "../domain/workflow.ts";
import { WARNING } from "./repetition.ts";

export interface RecordedCall {
  /** Of its result. */
  seq: number;
  /** How many replies the agent had given by then. */
  step: number;
  call: ToolCall;
  result: Pick<ToolResult, "text" | "failed">;
  /** The tools that its agent had. A workflow's command has `env` instead. */
  offered?: string[];
  env?: Record<string, string>;
}

/** The calls of the agent, of its subagents and of a workflow, in the order in which they ended. */
export function recordedCalls(events: readonly JobEvent[]): RecordedCall[] {
  const recorded: RecordedCall[] = [];
  const agents = new Map<string, { offered?: string[]; pending: ToolCall[] }>();
  const finished: EventData<"step.finished">[] = [];
  let step = 0;
  for (const event of events) {
    const name = event.type === "subagent.event" ? event.data.child : "";
    const { seq, type, data } = event.type === "subagent.event" ? unwrapped(event) : event;
    const agent = agents.getOrInsertComputed(name, () => ({ pending: [] }));
    if (event.type === "model.reply") step++;
    if (type === "conversation.started") agent.offered = data.tools.map((tool) => tool.name);
    if (type === "tool.call") agent.pending.push(data);
    if (type === "tool.result") {
      const call = agent.pending.shift() as ToolCall;
      // A delegation is no more than its children's calls.
      if (call.name !== "delegate") recorded.push({ seq, step, call, result: data, offered: agent.offered });
    }
    if (type === "step.finished") {
      const call = { id: "", name: "run", arguments: data.text };
      const result = { text: data.output, failed: data.status === "failed" };
      if (data.kind === "run" && data.status !== "skipped")
        recorded.push({ seq, step, call, result, env: outputVariables(finished) });
      finished.push(data);
    }
  }
  return recorded;
}

/** Without what we added ourselves, which differs from one run to the next. */
export function comparable(text: string): string {
  return text.replace(WARNING, "").replace(/\/tmp\/output\/\w+/g, "/tmp/output/…");
}

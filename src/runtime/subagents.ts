import { z } from "zod";
import { type EventLog, type JobEvent, lastEvent, type NewEvent, unwrapped } from "../domain/events.ts";
import type { Progress } from "../domain/receipt.ts";
import { clipMiddle } from "../domain/text.ts";
import type { Assignment, Claim } from "./agent.ts";
import { answeredCalls } from "./conversation.ts";
import { LoopAgent } from "./loop.ts";
import type { Model } from "./model.ts";
import { read } from "./tools/files.ts";
import { giveUp } from "./tools/give-up.ts";
import { search } from "./tools/search.ts";
import { callTool, defineTool, type Tool, type ToolContext } from "./tools/tool.ts";

const MAX_CHILDREN = 8;
const MAX_REPORT_CHARS = 8000;
const READING_TOOLS = [read, search, giveUp];

/** `tools` are those of a child that may write. None that acts outside, so a child's work can always be done again. */
export function delegateTool(parent: Assignment, model: () => Promise<Model>, tools: Tool[]): Tool {
  const writingTools = [...tools.filter((tool) => !tool.actsOutside), giveUp];
  return defineTool(
    "delegate",
    "Give each task to a helper who sees nothing of this conversation, and get their reports. Helpers only read and search, side by side, unless write is true.",
    { tasks: z.array(z.string().min(1)).min(1).max(MAX_CHILDREN), write: z.boolean().optional() },
    async ({ tasks, write = false }, context) => {
      const callSeq = context.replayOf ?? pendingSeq(parent.log.events);
      const halt = new AbortController();
      const signal = AbortSignal.any([context.signal, halt.signal]);
      const work = async (task: string, index: number): Promise<Claim> => {
        const log = new ChildLog(parent.log, `${callSeq}.${index + 1}`);
        if (write) await redo(log, parent.log, writingTools, context);
        const finished = lastEvent(log.events, "agent.finished");
        if (finished) return finished.data;
        const briefing = {
          ...parent.briefing,
          role: "helper",
          isReadOnly: parent.briefing.isReadOnly || !write,
        } as const;
        const child = new LoopAgent(await model(), write ? writingTools : READING_TOOLS);
        return child.work({ ...parent, task, briefing, log, signal });
      };

      const claims: Claim[] = [];
      if (write) for (const [index, task] of tasks.entries()) claims.push(await work(task, index));
      else {
        // All have stopped before a failure goes on, so that none writes to the log of a job that has ended.
        const ends = await Promise.all(
          tasks.map((task, index) => work(task, index).catch((error) => halt.abort(error))),
        );
        signal.throwIfAborted();
        claims.push(...(ends as Claim[]));
      }
      const reports = claims.map(
        ({ summary, gaveUp }, index) =>
          `Helper ${index + 1} ${gaveUp ? "gave up" : "reports"}:\n${clipMiddle(summary, MAX_REPORT_CHARS)}`,
      );
      return { text: reports.join("\n\n"), failed: claims.every((claim) => claim.gaveUp) };
    },
  );
}

/** Calls are answered in order, so the first one with no result is the one that is running. */
function pendingSeq(events: readonly JobEvent[]): number | undefined {
  return events.filter((event) => event.type === "tool.call")[answeredCalls(events).length]?.seq;
}

/** Does again what a child did in an earlier sandbox, unless a kept change holds it. */
async function redo(child: EventLog, parent: EventLog, tools: Tool[], context: ToolContext): Promise<void> {
  const keptSeq = lastEvent(parent.events, "change.taken")?.seq ?? 0;
  for (const { call, result } of answeredCalls(child.events)) {
    if (result.seq > keptSeq) await callTool(tools, call.data, { ...context, replayOf: call.seq });
  }
}

/** A child's log, which lies within its parent's. They have one receipt, and so one set of limits. */
class ChildLog implements EventLog {
  readonly events: JobEvent[];
  readonly #parent: EventLog;
  readonly #child: string;

  constructor(parent: EventLog, child: string) {
    this.#parent = parent;
    this.#child = child;
    this.events = this.#ownOf(parent.events);
  }

  get progress(): Progress {
    return this.#parent.progress;
  }

  append(...events: NewEvent[]): Promise<void> {
    const from = this.#parent.events.length;
    const written = this.#parent.append(
      ...events.map((event) => ({ type: "subagent.event", data: { child: this.#child, event } }) as const),
    );
    // Read back, since the parent's log may have redacted them.
    this.events.push(...this.#ownOf(this.#parent.events.slice(from)));
    return written;
  }

  #ownOf(events: readonly JobEvent[]): JobEvent[] {
    return events.flatMap((event) =>
      event.type === "subagent.event" && event.data.child === this.#child ? unwrapped(event) : [],
    );
  }
}

import type { ToolCall, ToolDefinition } from "../domain/agent.ts";
import { JobFailure } from "../domain/errors.ts";
import type { JobEvent, NewEvent } from "../domain/events.ts";
import { oneLine } from "../domain/text.ts";
import type { Agent, Assignment, Claim } from "./agent.ts";
import { ask } from "./ask.ts";
import { hasOtherTools, isFull, resumeFromSummary, startSummary } from "./compaction.ts";
import { type Conversation, conversationOf, type Message, openingOf } from "./conversation.ts";
import { checkLimits, withinTime } from "./limits.ts";
import { logSettings, type Model } from "./model.ts";
import { CUT_OFF, systemPrompt, TRY_AGAIN } from "./prompt.ts";
import { STOP_AT, staleStreak, withWarning } from "./repetition.ts";
import { catchUp, isRepeatable, resumeNotice } from "./resume.ts";
import { giveUp } from "./tools/give-up.ts";
import { callTool, type Tool } from "./tools/tool.ts";

/**
 * Our own agent. It keeps no state: each step reads the log, does one thing, and appends to the log. It waits for the
 * log to be durable only before what cannot be taken back: a request, a call that may act outside, and its claim.
 */
export class LoopAgent implements Agent {
  readonly #model: Model;
  readonly #tools: Tool[];
  readonly #offered: ToolDefinition[];

  constructor(model: Model, tools: Tool[]) {
    this.#model = model;
    this.#tools = tools;
    this.#offered = tools.map((tool) => tool.definition);
  }

  work(assignment: Assignment): Promise<Claim> {
    const { log, limits } = assignment;
    return withinTime(log.progress, limits, assignment.signal, async (signal) => {
      this.#open(assignment);
      for (;;) {
        signal.throwIfAborted();
        const claim = await this.#step(conversationOf(log.events) as Conversation, { ...assignment, signal });
        if (!claim) continue;
        await log.append({ type: "agent.finished", data: claim });
        return claim;
      }
    });
  }

  catchUp(assignment: Assignment, heldSeq: number): Promise<void> {
    return catchUp(this.#tools, assignment, heldSeq);
  }

  #open({ task, briefing, log }: Assignment): void {
    const conversation = conversationOf(log.events);
    if (!conversation) {
      const data = { purpose: "work", system: systemPrompt(briefing), tools: this.#offered } as const;
      void log.append(
        { type: "conversation.started", data },
        { type: "model.prompt", data: openingOf(task, log.events) },
      );
    } else if (givenUp(conversation.messages) !== undefined) void log.append(prompt(TRY_AGAIN));
    logSettings(this.#model, log);
  }

  /** Gives a claim once the turn is over. */
  async #step(conversation: Conversation, assignment: Assignment): Promise<Claim | void> {
    const { log, limits, signal } = assignment;
    const { messages, pending, purpose } = conversation;
    if (pending[0]) return this.#call(pending[0], messages, assignment);

    const last = messages.at(-1);
    if (last?.role === "assistant") {
      if (purpose === "summary")
        return log.append(...resumeFromSummary(conversation, log.events, this.#model, this.#offered));
      if (last.stop === "end") return { summary: last.text, gaveUp: false };
      if (last.stop === "length") return log.append(prompt(CUT_OFF));
      if (last.stop === "refusal" && isJustRetried(log.events)) return log.append(prompt(TRY_AGAIN));
      if (last.stop === "refusal") throw refusal(last.model, last.text);
    }
    const reason = givenUp(messages);
    if (reason !== undefined) return { summary: reason, gaveUp: true };
    if (last?.role === "tool" && staleStreak(messages) >= STOP_AT && !isJustRetried(log.events))
      throw stuck(last.call.name);

    checkLimits(log.progress, limits);
    const notice = purpose === "work" && resumeNotice(log.events);
    if (notice) return log.append(prompt(notice));
    if (isFull(conversation, this.#model) || hasOtherTools(conversation, this.#offered))
      return log.append(...startSummary(conversation, this.#model));
    return ask(this.#model, conversation, log, signal);
  }

  async #call(call: ToolCall, messages: Message[], assignment: Assignment): Promise<void> {
    const { log, sandbox, signal } = assignment;
    if (!isRepeatable(call, this.#tools, assignment)) await log.append();
    const result = await callTool(this.#tools, call, { sandbox, signal });
    void log.append({ type: "tool.result", data: { ...result, text: withWarning(messages, call, result.text) } });
  }
}

function prompt(text: string): NewEvent {
  return { type: "model.prompt", data: { text } };
}

/** A person has seen how the last reply ended, and wants the model asked again. */
function isJustRetried(events: readonly JobEvent[]): boolean {
  return events.findLast(({ type }) => type === "job.retried" || type === "model.reply")?.type === "job.retried";
}

/** The reason, if the conversation ends with the agent giving up. */
function givenUp(messages: Message[]): string | undefined {
  const results = messages.slice(messages.findLastIndex((message) => message.role !== "tool") + 1);
  return results.find((each) => each.role === "tool" && each.call.name === giveUp.definition.name && !each.failed)
    ?.text;
}

function refusal(model: string, text: string): JobFailure {
  const said = text ? ` ("${oneLine(text, 200)}")` : "";
  return new JobFailure("model_error", `${model} refused the task${said}. Reword it, or use another model.`);
}

function stuck(tool: string): JobFailure {
  const reason = `The agent kept repeating the same ${tool} call with the same result. Make the task clearer, or use a stronger model.`;
  return new JobFailure("limit_reached", reason);
}

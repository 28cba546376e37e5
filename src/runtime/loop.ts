import type { ToolDefinition } from "../domain/agent.ts";
import { JobFailure } from "../domain/errors.ts";
import { eventsSince } from "../domain/events.ts";
import { oneLine } from "../domain/text.ts";
import type { Agent, Assignment, Claim } from "./agent.ts";
import { ask } from "./ask.ts";
import { hasOtherTools, isFull, resumeFromSummary, startSummary } from "./compaction.ts";
import { type Conversation, conversationOf, type Message, openingOf } from "./conversation.ts";
import { checkLimits, withinTime } from "./limits.ts";
import type { Model } from "./model.ts";
import { CUT_OFF, systemPrompt, TRY_AGAIN } from "./prompt.ts";
import { STOP_AT, staleStreak, withWarning } from "./repetition.ts";
import { type Backlog, catchUp, resumeNotice } from "./resume.ts";
import { giveUp } from "./tools/give-up.ts";
import { callTool, type Tool } from "./tools/tool.ts";

/** Our own agent. It keeps no state: each step reads the log, does one thing, and appends to the log. */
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
      await this.#open(assignment);
      for (;;) {
        signal.throwIfAborted();
        const claim = await this.#step(conversationOf(log.events) as Conversation, { ...assignment, signal });
        if (!claim) continue;
        await log.append({ type: "agent.finished", data: claim });
        return claim;
      }
    });
  }

  catchUp(assignment: Assignment, backlog: Backlog): Promise<void> {
    return catchUp(this.#tools, assignment, backlog);
  }

  async #open({ task, briefing, log }: Assignment): Promise<void> {
    const conversation = conversationOf(log.events);
    if (conversation && givenUp(conversation.messages) !== undefined) {
      await log.append({ type: "model.prompt", data: { text: TRY_AGAIN } });
    }
    if (conversation) return;
    await log.append(
      { type: "conversation.started", data: { purpose: "work", system: systemPrompt(briefing), tools: this.#offered } },
      { type: "model.prompt", data: openingOf(task, log.events) },
    );
  }

  /** Gives a claim once the turn is over. */
  async #step(conversation: Conversation, { log, limits, sandbox, signal }: Assignment): Promise<Claim | void> {
    const { messages, pending, purpose } = conversation;
    const [call] = pending;
    if (call) {
      const result = await callTool(this.#tools, call, { sandbox, signal });
      return log.append({ type: "tool.result", data: { ...result, text: withWarning(messages, call, result.text) } });
    }

    const last = messages.at(-1);
    const isFresh = eventsSince(log.events, "job.retried").some((event) => event.type === "model.reply");
    if (last?.role === "assistant") {
      if (purpose === "summary") return log.append(...resumeFromSummary(log.events, last.text, this.#offered));
      if (last.stop === "end") return { summary: last.text, gaveUp: false };
      if (last.stop === "length") return log.append({ type: "model.prompt", data: { text: CUT_OFF } });
      if (last.stop === "refusal" && isFresh) throw refusal(last.model, last.text);
      if (last.stop === "refusal") return log.append({ type: "model.prompt", data: { text: TRY_AGAIN } });
    }
    const reason = givenUp(messages);
    if (reason !== undefined) return { summary: reason, gaveUp: true };
    if (last?.role === "tool" && isFresh && staleStreak(messages) >= STOP_AT) throw stuck(last.call.name);

    checkLimits(log.progress, limits);
    const notice = purpose === "work" && resumeNotice(log.events);
    if (notice) return log.append({ type: "model.prompt", data: { text: notice } });
    if (isFull(conversation, this.#model) || hasOtherTools(conversation, this.#offered))
      return log.append(...startSummary(conversation, this.#model));
    return ask(this.#model, conversation, log, signal);
  }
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

import { randomUUID } from "node:crypto";
import type { Reply } from "../../domain/agent.ts";
import { Dialect, type ModelConfig } from "../../domain/provider.ts";
import { plural } from "../../domain/text.ts";
import type { Conversation, Message } from "../conversation.ts";
import { type Completion, ModelError } from "../model.ts";
import { connectModel } from "./connect.ts";
import type { Endpoint } from "./endpoint.ts";

const TINY_CAP = 16;
const MAX_OUTPUT_TOKENS = 4096;
/** Enough lines to pass every provider's least length for caching. */
const PADDING = Array.from({ length: 600 }, (_, index) => `Entry ${index} is unused.`).join("\n");
const THINKING = Dialect.shape.thinking.unwrap().options;
const TOOL = {
  name: "look_up",
  description: "Gives the value for a key.",
  parameters: { type: "object", properties: { key: { type: "string" } }, required: ["key"] },
};

/** What to try when a refusal names a field. */
const REMEDIES: [RegExp, Dialect[]][] = [
  [/max_(completion_)?tokens/, [{ maxTokensField: "max_completion_tokens" }, { maxTokensField: "max_tokens" }]],
  [/stream_options|include_usage/, [{ streamUsage: false }]],
  [/cache_control/, [{ cacheMarkers: false }]],
  [/reasoning_(content|details)/, [{ returnReasoning: "always" }, { returnReasoning: "never" }]],
  [/\b(system|developer|role)\b/i, [{ systemRole: "developer" }, { systemRole: "system" }]],
  [/thinking|reasoning|chat_template/, THINKING.map((thinking) => ({ thinking }))],
];

interface Observation {
  isProblem: boolean;
  text: string;
}

/** Works out an endpoint's dialect from its answers to real requests: those that it refuses, and those that it ignores. */
export class Probe {
  readonly observations: Observation[] = [];
  /** What the model's entry in the config lacks. */
  readonly wanted: ModelConfig = {};
  readonly replies: Reply[] = [];
  readonly #endpoint: Endpoint;
  readonly #signal: AbortSignal;
  readonly #cacheKey = randomUUID();

  constructor(endpoint: Endpoint, signal: AbortSignal) {
    this.#endpoint = endpoint;
    this.#signal = signal;
  }

  /** Rejects with a `ModelError` if no dialect makes a tool call work. */
  async run(): Promise<void> {
    const turns = await this.#findAccepted();
    this.#note(false, "A tool call and its result went through.");
    await this.#checkUsage(turns);
    if (this.#endpoint.protocol === "openai-completions") {
      await this.#checkCap();
      await this.#checkThinking(turns);
    }
    await this.#checkCache();
  }

  async #findAccepted(): Promise<Reply[]> {
    const tried = new Set<Dialect>();
    for (;;) {
      try {
        return await this.#twoTurns({});
      } catch (error) {
        if (!(error instanceof ModelError) || error.kind === "transient") throw error;
        const named = REMEDIES.filter(([pattern]) => pattern.test(error.message)).flatMap(([, remedies]) => remedies);
        const remedy = named.find((each) => !tried.has(each) && !this.#isInForce(each));
        if (!remedy) throw error;
        tried.add(remedy);
        this.#adopt(remedy, error.message.replace(/ Check the .*/, ""));
      }
    }
  }

  async #checkUsage(turns: Reply[]): Promise<void> {
    if (!turns.some((reply) => reply.usageEstimated)) return;
    const dialect = { streamUsage: true };
    const again = await this.#twoTurns({ dialect }).catch(() => undefined);
    if (again?.every((reply) => !reply.usageEstimated)) this.#adopt(dialect, "It reports usage only when asked to.");
    else this.#note(false, "It reports no usage, so tokens and cost are estimated, on the high side.");
  }

  async #checkCap(): Promise<void> {
    const holds = async (dialect: Dialect): Promise<boolean> => {
      const messages = [user("Count from 1 to 100.")];
      const { reply } = await this.#ask({ dialect, maxOutputTokens: TINY_CAP }, { messages, tools: [] });
      return reply.stop === "length" || reply.usage.outputTokens <= 2 * TINY_CAP;
    };
    // Some refuse so small a cap, which also shows that they read it.
    if (await holds({}).catch(() => true)) return;
    const other = this.#dialect.maxTokensField === "max_completion_tokens" ? "max_tokens" : "max_completion_tokens";
    if (await holds({ maxTokensField: other }).catch(() => false))
      this.#adopt({ maxTokensField: other }, "It ignores the cap on output as that is sent now.");
    else this.#note(true, "It ignores the cap on output, so one reply can cost more than a limit allows.");
  }

  async #checkThinking(turns: Reply[]): Promise<void> {
    const { effort } = this.#endpoint;
    const thinks = (replies: Reply[]): boolean => replies.some((reply) => reply.reasoning !== "");
    const isWanted = effort !== undefined && effort !== "none";
    if (thinks(turns) === isWanted) return;
    for (const thinking of THINKING) {
      const replies = await this.#twoTurns({ effort: effort ?? "none", dialect: { thinking } }).catch(() => undefined);
      if (!replies || thinks(replies) !== isWanted) continue;
      const cost = `${plural(outputOf(turns), "output token")} where ${outputOf(replies)} would do`;
      if (!effort) this.wanted.effort = "none";
      const why = effort
        ? `It ignores "effort: ${effort}" as that is sent now${isWanted ? "" : `, and used ${cost}`}.`
        : `It thinks unasked, and used ${cost}. To keep that, set another effort than "none" below.`;
      return this.#adopt({ thinking }, why);
    }
    this.#note(false, isWanted ? "It shows no thinking, so its effort cannot be seen." : "It always thinks.");
  }

  async #checkCache(): Promise<void> {
    const caches = async (dialect: Dialect): Promise<boolean> =>
      (await this.#twoTurns({ dialect }, PADDING)).some((reply) => reply.usage.cachedTokens > 0);
    // A failure here says nothing of the dialect: the window may just be small.
    if (await caches({}).catch(() => false)) return this.#note(false, "It caches prompts.");
    if (await caches({ cacheMarkers: true }).catch(() => false))
      this.#adopt({ cacheMarkers: true }, "It caches prompts only when asked to, so every step is paid for in full.");
    else this.#note(false, "It reported no cached tokens, so every step may be paid for in full.");
  }

  async #twoTurns(changes: ModelConfig, padding = ""): Promise<Reply[]> {
    const system = `You use tools when you are asked to.\n${padding}`;
    const messages = [user('Call look_up with the key "colour", then tell me the value.')];
    const { reply, calls } = await this.#ask(changes, { system, messages });
    if (calls.length === 0) {
      const fix = "Use a model that can, and see that its server has tool calling switched on";
      throw new ModelError("fatal", `It answered without calling the tool. ${fix}.`);
    }
    const results = calls.map(
      (call): Message => ({ role: "tool", call, id: call.id, text: "teal", failed: false, ms: 0 }),
    );
    messages.push({ ...reply, role: "assistant", calls }, ...results);
    return [reply, (await this.#ask(changes, { system, messages })).reply];
  }

  async #ask(changes: ModelConfig, parts: Partial<Conversation>): Promise<Completion> {
    const maxOutputTokens = Math.min(this.#endpoint.maxOutputTokens ?? MAX_OUTPUT_TOKENS, MAX_OUTPUT_TOKENS);
    const dialect = { ...this.#dialect, ...changes.dialect };
    const endpoint = { ...this.#endpoint, maxOutputTokens, ...this.wanted, ...changes, dialect };
    const conversation = {
      purpose: "work",
      system: "Be exact.",
      tools: [TOOL],
      messages: [],
      pending: [],
    } satisfies Conversation;
    const model = await connectModel(endpoint, this.#cacheKey);
    const completion = await model.complete({ ...conversation, ...parts }, this.#signal);
    this.replies.push(completion.reply);
    return completion;
  }

  get #dialect(): Dialect {
    return { ...this.#endpoint.dialect, ...this.wanted.dialect };
  }

  #isInForce(remedy: Dialect): boolean {
    return Object.entries(remedy).every(([key, value]) => this.#dialect[key as keyof Dialect] === value);
  }

  #adopt(remedy: Dialect, why: string): void {
    this.wanted.dialect = { ...this.wanted.dialect, ...remedy };
    this.#note(true, why);
  }

  #note(isProblem: boolean, text: string): void {
    if (!this.observations.some((each) => each.text === text)) this.observations.push({ isProblem, text });
  }
}

function user(text: string): Message {
  return { role: "user", text };
}

function outputOf(replies: Reply[]): number {
  return replies.reduce((sum, reply) => sum + reply.usage.outputTokens, 0);
}

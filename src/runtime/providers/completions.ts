import { randomUUID } from "node:crypto";
import OpenAI from "openai";
import type { TokenUsage } from "../../domain/agent.ts";
import { dataUrl } from "../../domain/image.ts";
import type { Dialect } from "../../domain/provider.ts";
import { type AssistantMessage, imagesOf, type Message } from "../conversation.ts";
import { ModelError } from "../model.ts";
import {
  type Adapter,
  type Body,
  clientOptions,
  cutShort,
  nativeFor,
  type RawReply,
  textOf,
  validArguments,
} from "./adapter.ts";
import type { Endpoint } from "./endpoint.ts";

interface WireCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
  /** Gemini's signature, which it wants back. */
  extra_content?: unknown;
}

type Detail = { type?: string; index?: number; text?: string; summary?: string };

interface Reasoning {
  reasoning_content?: string;
  reasoning?: string;
  reasoning_details?: Detail[];
}

type Native = Reasoning & { tool_calls: WireCall[] };

interface Chunk {
  choices?: {
    finish_reason?: string | null;
    delta?: Reasoning & {
      content?: string | { text?: string }[] | null;
      refusal?: string | null;
      tool_calls?: { index?: number; id?: string; function?: Partial<WireCall["function"]>; extra_content?: unknown }[];
    };
  }[];
  usage?: WireUsage | null;
}

interface WireUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  cost?: number;
}

const THINKING: Record<NonNullable<Dialect["thinking"]>, (effort: string, isOn: boolean) => Body> = {
  reasoning_effort: (effort) => ({ reasoning_effort: effort }),
  "thinking.type": (effort, isOn) =>
    isOn ? { thinking: { type: "enabled" }, reasoning_effort: effort } : { thinking: { type: "disabled" } },
  "reasoning.effort": (effort) => ({ reasoning: { effort } }),
  enable_thinking: (_effort, isOn) => ({ enable_thinking: isOn }),
  chat_template_kwargs: (_effort, isOn) => ({ chat_template_kwargs: { enable_thinking: isOn } }),
};

export const adapter: Adapter = {
  settings: ({ modelId, dialect, effort }, maxOutputTokens) => ({
    model: modelId,
    stream: true,
    [dialect.maxTokensField ?? "max_tokens"]: maxOutputTokens,
    ...(dialect.streamUsage !== false && { stream_options: { include_usage: true } }),
    ...(dialect.cacheMarkers && { cache_control: { type: "ephemeral" } }),
    ...(effort && THINKING[dialect.thinking ?? "reasoning_effort"](effort, effort !== "none")),
  }),

  render: ({ system, tools, messages }, endpoint) => ({
    ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    messages: [
      { role: endpoint.dialect.systemRole ?? "system", content: system },
      ...renderMessages(messages, endpoint),
    ],
  }),

  async send(endpoint, body, fetch) {
    const client = new OpenAI(clientOptions(endpoint, fetch));
    const stream = await client.chat.completions.create(body as unknown as OpenAI.ChatCompletionCreateParamsStreaming);
    return read(stream as AsyncIterable<Chunk>);
  },
};

/** Only a user's message can hold images, and none may stand between the results of one reply. */
function renderMessages(messages: Message[], endpoint: Endpoint): Body[] {
  const waiting: Body[] = [];
  return messages.flatMap((message, index): Body[] => {
    waiting.push(...imagesOf(message).map((image) => ({ type: "image_url", image_url: { url: dataUrl(image) } })));
    if (waiting.length === 0 || messages[index + 1]?.role === "tool") return [renderMessage(message, endpoint)];
    const isResult = message.role === "tool";
    const content = [
      { type: "text", text: isResult ? "The images in those results:" : message.text },
      ...waiting.splice(0),
    ];
    return [...(isResult ? [renderMessage(message, endpoint)] : []), { role: "user", content }];
  });
}

function renderMessage(message: Message, endpoint: Endpoint): Body {
  if (message.role === "user") return { role: "user", content: message.text };
  if (message.role === "tool") return { role: "tool", tool_call_id: message.id, content: message.text };
  const { tool_calls, ...reasoning } = nativeFor<Native>(message, endpoint) ?? { tool_calls: plainCalls(message) };
  const returned = { "as-received": reasoning, always: { reasoning_content: "", ...reasoning }, never: {} };
  return {
    role: "assistant",
    content: textOf(message),
    ...returned[endpoint.dialect.returnReasoning ?? "as-received"],
    ...(tool_calls.length > 0 && { tool_calls }),
  };
}

function plainCalls({ calls }: AssistantMessage): WireCall[] {
  return calls.map(({ id, name, arguments: text }) => ({
    id,
    type: "function",
    function: { name, arguments: validArguments(text) },
  }));
}

async function read(chunks: AsyncIterable<Chunk>): Promise<RawReply> {
  const reasoning: Reasoning = {};
  const calls: (WireCall & { index?: number })[] = [];
  let [text, refusal, finish] = ["", "", ""];
  let usage: WireUsage | undefined;
  for await (const chunk of chunks) {
    const { delta = {}, finish_reason } = chunk.choices?.[0] ?? {};
    usage = chunk.usage ?? usage;
    finish = finish_reason || finish;
    text += Array.isArray(delta.content)
      ? delta.content.map((part) => part.text ?? "").join("")
      : (delta.content ?? "");
    refusal += delta.refusal ?? "";
    addReasoning(reasoning, delta);
    for (const part of delta.tool_calls ?? []) {
      // Some servers send no index, and some the same one for every call.
      let call = calls.findLast(({ index, id }) => (part.index ?? index) === index && (part.id || id) === id);
      if (!call) {
        const id = part.id || `call_${randomUUID().slice(0, 8)}`;
        call = { index: part.index, id, type: "function", function: { name: "", arguments: "" } };
        calls.push(call);
      }
      call.function.name ||= part.function?.name ?? "";
      call.function.arguments += part.function?.arguments ?? "";
      if (part.extra_content) call.extra_content = part.extra_content;
    }
  }
  const tool_calls = calls.map(({ index: _index, ...call }) => ({
    ...call,
    function: { ...call.function, arguments: validArguments(call.function.arguments) },
  }));
  return {
    text: text + refusal,
    reasoning: reasoning.reasoning_content ?? reasoning.reasoning ?? "",
    stop: refusal ? "refusal" : stopOf(finish),
    calls: calls.map((call) => ({ id: call.id, ...call.function })),
    native: { ...reasoning, tool_calls },
    usage: usage && usageOf(usage),
    costUsd: typeof usage?.cost === "number" ? usage.cost : undefined,
  };
}

function addReasoning(reasoning: Reasoning, delta: Reasoning): void {
  for (const field of ["reasoning_content", "reasoning"] as const) {
    if (delta[field]) reasoning[field] = (reasoning[field] ?? "") + delta[field];
  }
  for (const detail of delta.reasoning_details ?? []) {
    reasoning.reasoning_details ??= [];
    const last = reasoning.reasoning_details.at(-1);
    const field = detail.type === "reasoning.summary" ? "summary" : "text";
    const continues =
      last && last.type === detail.type && last.index === detail.index && detail.type !== "reasoning.encrypted";
    if (continues) Object.assign(last, detail, { [field]: (last[field] ?? "") + (detail[field] ?? "") });
    else reasoning.reasoning_details.push(detail);
  }
}

function stopOf(finish: string): RawReply["stop"] {
  if (finish === "model_context_window_exceeded") throw new ModelError("overflow", "The context window is full.");
  if (["", "error", "network_error", "insufficient_system_resource"].includes(finish)) throw cutShort();
  if (finish === "length") return "length";
  return ["content_filter", "sensitive"].includes(finish) ? "refusal" : "end";
}

function usageOf(usage: WireUsage): TokenUsage {
  return {
    inputTokens: usage.prompt_tokens ?? 0,
    cachedTokens:
      usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens ?? 0,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
    outputTokens: usage.completion_tokens ?? 0,
  };
}

import Anthropic from "@anthropic-ai/sdk";
import { imagesOf, type Message } from "../conversation.ts";
import { ModelError } from "../model.ts";
import { type Adapter, clientOptions, cutShort, jsonObjectIn, nativeFor, type RawReply, textOf } from "./adapter.ts";
import type { Endpoint } from "./endpoint.ts";

type Block = Anthropic.ContentBlockParam;
type Turn = { role: "user" | "assistant"; content: Block[] };

export const adapter: Adapter = {
  settings: ({ modelId, dialect, effort }, maxOutputTokens) => ({
    model: modelId,
    stream: true,
    max_tokens: maxOutputTokens,
    ...(dialect.cacheMarkers !== false && { cache_control: { type: "ephemeral" } }),
    ...(effort && effort !== "none" && { thinking: { type: "adaptive" }, output_config: { effort } }),
  }),

  render({ system, tools, messages }, endpoint) {
    const turns: Turn[] = [];
    for (const message of messages) {
      const role = message.role === "assistant" ? "assistant" : "user";
      // All results of one reply must come in one turn.
      if (turns.at(-1)?.role !== role) turns.push({ role, content: [] });
      turns.at(-1)?.content.push(...blocksOf(message, endpoint));
    }
    return {
      system,
      ...(tools.length > 0 && {
        tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
      }),
      messages: turns,
    };
  },

  async send(endpoint, body, fetch) {
    const options = { authToken: null, streamIdleTimeout: null, openTelemetry: false } as const;
    const client = new Anthropic({ ...clientOptions(endpoint, fetch), ...options });
    return read(await client.messages.create(body as unknown as Anthropic.MessageCreateParamsStreaming));
  },
};

function blocksOf(message: Message, endpoint: Endpoint): Block[] {
  const images = imagesOf(message).map(
    ({ mediaType, data }) => ({ type: "image", source: { type: "base64", media_type: mediaType, data } }) as const,
  );
  const content = [{ type: "text", text: message.text } as const, ...images];
  if (message.role === "user") return content;
  if (message.role === "tool") {
    return [
      {
        type: "tool_result",
        tool_use_id: safeId(message.id),
        content: images.length > 0 ? content : message.text,
        ...(message.failed && { is_error: true }),
      },
    ];
  }
  const text = textOf(message);
  const calls = message.calls.map(
    ({ id, name, arguments: input }): Block => ({
      type: "tool_use",
      id: safeId(id),
      name,
      input: jsonObjectIn(input) ?? {},
    }),
  );
  return nativeFor<Block[]>(message, endpoint) ?? [...(text.trim() ? [{ type: "text", text } as const] : []), ...calls];
}

/** Another provider's ids can hold characters that this one refuses. */
function safeId(id: string): string {
  return id.replace(/[^\w-]/g, "_");
}

async function read(events: AsyncIterable<Anthropic.RawMessageStreamEvent>): Promise<RawReply> {
  const blocks: Anthropic.ContentBlock[] = [];
  const inputs: string[] = [];
  const usage: Partial<Record<keyof Anthropic.Usage, number>> = {};
  let ending: Anthropic.RawMessageDeltaEvent["delta"] | undefined;
  let isWhole = false;
  for await (const event of events) {
    if (event.type === "message_start" || event.type === "message_delta") {
      const counts = Object.entries((event.type === "message_start" ? event.message.usage : event.usage) ?? {});
      Object.assign(usage, Object.fromEntries(counts.filter(([, count]) => typeof count === "number")));
    }
    if (event.type === "content_block_start") blocks[event.index] = event.content_block;
    if (event.type === "content_block_delta") {
      const { delta, index } = event;
      const block = blocks[index];
      if (delta.type === "text_delta" && block?.type === "text") block.text += delta.text;
      if (delta.type === "thinking_delta" && block?.type === "thinking") block.thinking += delta.thinking;
      if (delta.type === "signature_delta" && block?.type === "thinking")
        block.signature = (block.signature ?? "") + delta.signature;
      if (delta.type === "input_json_delta") inputs[index] = (inputs[index] ?? "") + delta.partial_json;
    }
    if (event.type === "message_delta") ending = event.delta;
    if (event.type === "message_stop") isWhole = true;
  }
  if (!isWhole) throw cutShort();

  const calls = blocks.flatMap((block, index) => {
    if (block.type !== "tool_use") return [];
    const text = inputs[index] || JSON.stringify(block.input);
    block.input = jsonObjectIn(text) ?? {};
    return { id: block.id, name: block.name, arguments: text };
  });
  const native = blocks.filter((block) => block.type !== "text" || block.text.trim() !== "");
  const text = blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");
  const [cachedTokens, cacheWriteTokens] = [usage.cache_read_input_tokens ?? 0, usage.cache_creation_input_tokens ?? 0];
  const inputTokens = (usage.input_tokens ?? 0) + cachedTokens + cacheWriteTokens;
  return {
    text: text || (ending?.stop_details?.explanation ?? ""),
    reasoning: blocks.flatMap((block) => (block.type === "thinking" ? block.thinking : [])).join("\n\n"),
    stop: stopOf(ending?.stop_reason),
    calls,
    native: native.length > 0 ? native : null,
    usage: { inputTokens, cachedTokens, cacheWriteTokens, outputTokens: usage.output_tokens ?? 0 },
  };
}

function stopOf(reason: Anthropic.StopReason | null | undefined): RawReply["stop"] {
  if (reason === "model_context_window_exceeded") throw new ModelError("overflow", "The context window is full.");
  if (reason === "schema_enforcement_failed")
    throw new ModelError("transient", "The reply did not match a tool's schema.");
  if (reason === "max_tokens") return "length";
  if (reason === "pause_turn") return "pause";
  return reason === "refusal" ? "refusal" : "end";
}

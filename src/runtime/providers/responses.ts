import OpenAI from "openai";
import { dataUrl } from "../../domain/image.ts";
import { imagesOf, type Message } from "../conversation.ts";
import { type Adapter, clientOptions, cutShort, nativeFor, type RawReply, textOf } from "./adapter.ts";
import type { Endpoint } from "./endpoint.ts";

type Item = OpenAI.Responses.ResponseOutputItem;

export const adapter: Adapter = {
  settings: ({ modelId, effort }, maxOutputTokens, cacheKey) => ({
    model: modelId,
    stream: true,
    // Our log is the history, so the provider keeps none, and reasoning travels in the requests.
    store: false,
    max_output_tokens: maxOutputTokens,
    prompt_cache_key: cacheKey,
    ...(effort && { reasoning: { effort }, include: ["reasoning.encrypted_content"] }),
  }),

  render: ({ system, tools, messages }, endpoint) => ({
    instructions: system,
    ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })) }),
    input: messages.flatMap((message) => renderMessage(message, endpoint)),
  }),

  async send(endpoint, body, fetch) {
    const client = new OpenAI(clientOptions(endpoint, fetch));
    return read(await client.responses.create(body as unknown as OpenAI.Responses.ResponseCreateParamsStreaming));
  },
};

function renderMessage(message: Message, endpoint: Endpoint): object[] {
  if (message.role === "user") return [{ role: "user", content: contentOf(message) }];
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.id, output: contentOf(message) }];
  const text = textOf(message);
  return (
    nativeFor<Item[]>(message, endpoint) ?? [
      ...(text ? [{ role: "assistant", content: text }] : []),
      ...message.calls.map(({ id, ...call }) => ({ type: "function_call", call_id: id, ...call })),
    ]
  );
}

function contentOf(message: Message): string | object[] {
  const images = imagesOf(message).map((image) => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }));
  return images.length > 0 ? [{ type: "input_text", text: message.text }, ...images] : message.text;
}

async function read(events: AsyncIterable<OpenAI.Responses.ResponseStreamEvent>): Promise<RawReply> {
  const items: Item[] = [];
  let response: OpenAI.Responses.Response | undefined;
  for await (const event of events) {
    // The `added` copy of an item may lack part of its encrypted reasoning.
    if (event.type === "response.output_item.done") items.push(event.item);
    if (event.type === "response.completed" || event.type === "response.incomplete") response = event.response;
    if (event.type === "response.failed")
      throw new OpenAI.APIError(undefined, event.response.error ?? {}, undefined, undefined);
    if (event.type === "error") throw new OpenAI.APIError(undefined, event, undefined, undefined);
  }
  if (!response) throw cutShort();
  return replyOf(items.length > 0 ? items : (response.output ?? []), response);
}

function replyOf(items: Item[], { usage, incomplete_details: incomplete }: OpenAI.Responses.Response): RawReply {
  const messages = items.filter((item) => item.type === "message");
  const answers = messages.filter((message) => message.phase !== "commentary");
  const parts = (answers.length > 0 ? answers : messages).flatMap((message) => message.content);
  const calls = items.filter((item) => item.type === "function_call");
  const thoughts = items.flatMap((item) =>
    item.type === "reasoning" ? [...(item.summary ?? []), ...(item.content ?? [])] : [],
  );
  const isRefused = incomplete?.reason === "content_filter" || parts.some((part) => part.type === "refusal");
  const details: { cached_tokens?: number; cache_write_tokens?: number } = usage?.input_tokens_details ?? {};
  return {
    text: parts.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join("\n\n"),
    reasoning: thoughts.map((thought) => thought.text).join("\n\n"),
    stop: isRefused ? "refusal" : incomplete ? "length" : "end",
    calls: calls.map(({ call_id, name, arguments: text }) => ({ id: call_id, name, arguments: text })),
    // Reasoning that nothing follows is refused when it is sent back.
    native: messages.length + calls.length > 0 ? items : null,
    usage: usage && {
      inputTokens: usage.input_tokens,
      cachedTokens: details.cached_tokens ?? 0,
      cacheWriteTokens: details.cache_write_tokens ?? 0,
      outputTokens: usage.output_tokens,
    },
  };
}

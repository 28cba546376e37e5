// The three wire protocols, as strict as the real services: each `check` throws where they answer 400.
import { createHash } from "node:crypto";

function demand(condition, message) {
  if (!condition) throw new Error(message);
}

const sign = (...parts) => createHash("sha256").update(JSON.stringify(parts)).digest("hex");
const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
const sameIds = (calls, results) =>
  demand(String(calls) === String(results), "every tool call needs its result, in order");

const completions = {
  messages: (body) => body.messages,
  lastText: (body) => body.messages.at(-1).content,
  check({ messages, max_tokens, max_completion_tokens }) {
    demand(max_tokens ?? max_completion_tokens, "an output cap is required");
    const calls = messages.flatMap((message) => message.tool_calls ?? []);
    for (const call of calls) JSON.parse(call.function.arguments);
    for (const message of messages) demand(message.content || message.tool_calls, "a message must not be empty");
    sameIds(
      calls.map(({ id }) => id),
      messages.flatMap((message) => message.tool_call_id ?? []),
    );
  },
  *events({ text, reasoning, calls, stop, usage }, body) {
    const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
    if (reasoning) yield chunk({ reasoning_content: reasoning });
    for (const content of halves(text)) yield chunk({ content });
    for (const [index, { id, name, input }] of calls.entries()) {
      yield chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
      for (const part of halves(input)) yield chunk({ tool_calls: [{ index, function: { arguments: part } }] });
    }
    yield chunk(
      {},
      { length: "length", refusal: "content_filter" }[stop] ?? (calls.length > 0 ? "tool_calls" : "stop"),
    );
    const counts = {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      prompt_tokens_details: { cached_tokens: usage.cached },
    };
    if (body.stream_options?.include_usage) yield { choices: [], usage: counts };
  },
};

const responses = {
  messages: (body) => body.input,
  lastText: (body) => body.input.at(-1).output ?? body.input.at(-1).content,
  check({ input, max_output_tokens, store }) {
    demand(max_output_tokens, "an output cap is required");
    demand(store === false, "this server stores nothing");
    const ofType = (type) => input.filter((item) => item.type === type);
    sameIds(...["function_call", "function_call_output"].map((type) => ofType(type).map((item) => item.call_id)));
    for (const item of ofType("reasoning"))
      demand(item.encrypted_content === sign(item.id), "invalid encrypted content");
    for (const { id } of ofType("function_call")) {
      demand(
        !id || ofType("reasoning").some((item) => id.startsWith(`fc_${item.id}`)),
        "a call lacks its reasoning item",
      );
    }
  },
  *events({ id, text, reasoning, calls, stop, usage }) {
    const thought = { type: "reasoning", id, summary: reasoning ? [{ type: "summary_text", text: reasoning }] : [] };
    const content = stop === "refusal" ? { type: "refusal", refusal: text } : { type: "output_text", text };
    const output = [
      { ...thought, encrypted_content: sign(id) },
      ...(text
        ? [{ type: "message", id: `msg_${id}`, role: "assistant", phase: "final_answer", content: [content] }]
        : []),
      ...calls.map((call) => ({
        type: "function_call",
        id: `fc_${id}${call.id}`,
        call_id: call.id,
        name: call.name,
        arguments: call.input,
      })),
    ];
    yield { type: "response.output_item.added", item: { ...thought, encrypted_content: "partial" } };
    for (const item of output) yield { type: "response.output_item.done", item };
    const counts = {
      input_tokens: usage.input,
      output_tokens: usage.output,
      input_tokens_details: { cached_tokens: usage.cached },
    };
    const incomplete_details = stop === "length" ? { reason: "max_output_tokens" } : null;
    yield {
      type: incomplete_details ? "response.incomplete" : "response.completed",
      response: { output, usage: counts, incomplete_details },
    };
  },
};

const messages = {
  messages: (body) => body.messages,
  lastText: (body) =>
    body.messages
      .at(-1)
      .content.map((block) => block.text ?? block.content)
      .join("\n"),
  check(body) {
    demand(body.max_tokens, "max_tokens is required");
    for (const name of ["temperature", "top_p", "top_k"]) demand(!(name in body), `${name} is not supported`);
    for (const [index, { content }] of body.messages.entries()) {
      demand(content.length > 0 && content.every((block) => block.text !== ""), "content must not be empty");
      const ids = (blocks = [], field) =>
        blocks.flatMap((block) => (block.type.startsWith("tool_") && block[field]) || []);
      sameIds(ids(content, "id"), ids(body.messages[index + 1]?.content, "tool_use_id"));
      for (const { thinking, signature } of content.filter((block) => block.type === "thinking")) {
        const expected = sign(body.system, body.tools, body.messages.slice(0, index), thinking);
        demand(signature === expected, "this thinking block is bound to a different conversation");
      }
    }
  },
  *events({ text, reasoning, calls, stop, usage }, body) {
    const signature = sign(body.system, body.tools, body.messages, reasoning);
    const blocks = [
      [
        { type: "thinking", thinking: "", signature: "" },
        [
          { type: "thinking_delta", thinking: reasoning },
          { type: "signature_delta", signature },
        ],
      ],
      [{ type: "text", text: "" }, halves(text).map((part) => ({ type: "text_delta", text: part }))],
      ...calls.map(({ id, name, input }) => [
        { type: "tool_use", id, name, input: {} },
        halves(input).map((partial_json) => ({ type: "input_json_delta", partial_json })),
      ]),
    ];
    const counts = {
      input_tokens: usage.input - usage.cached,
      cache_read_input_tokens: usage.cached,
      output_tokens: 1,
    };
    yield { type: "message_start", message: { usage: counts } };
    for (const [index, [content_block, deltas]] of blocks.entries()) {
      yield { type: "content_block_start", index, content_block };
      for (const delta of deltas) yield { type: "content_block_delta", index, delta };
      yield { type: "content_block_stop", index };
    }
    const stop_reason =
      { length: "max_tokens", refusal: "refusal" }[stop] ?? (calls.length > 0 ? "tool_use" : "end_turn");
    yield { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: usage.output } };
    yield { type: "message_stop" };
  },
};

export const PROTOCOLS = { "/v1/chat/completions": completions, "/v1/responses": responses, "/v1/messages": messages };

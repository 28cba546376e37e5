import { InputError } from "../../domain/errors.ts";
import type { Protocol } from "../../domain/provider.ts";
import type { Body } from "../providers/adapter.ts";

interface Wire {
  path: RegExp;
  /** The field that holds the conversation. */
  history: string;
  /** A reply that was not streamed, as the events from which the adapter reads its usage. */
  eventsOf(reply: Body): Body[];
}

const list = (value: unknown): Body[] => (Array.isArray(value) ? value : []);

export const WIRES: Record<Protocol, Wire> = {
  "openai-completions": {
    path: /\/chat\/completions$/,
    history: "messages",
    eventsOf: (reply) => [{ ...reply, choices: list(reply.choices).map((each) => ({ ...each, delta: each.message })) }],
  },
  "openai-responses": {
    path: /\/responses$/,
    history: "input",
    eventsOf: (response) => [{ type: "response.completed", response }],
  },
  "anthropic-messages": {
    path: /\/messages$/,
    history: "messages",
    eventsOf: (message) => [
      { type: "message_start", message },
      ...list(message.content).map((block, index) => ({ type: "content_block_start", index, content_block: block })),
      { type: "message_delta", delta: message },
      { type: "message_stop" },
    ],
  },
};

const CAPS = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/** These have the provider act or charge in ways that token counts do not show, or use what is stored under the key. */
const DROPPED = [
  ...["n", "models", "service_tier", "speed", "background", "mcp_servers", "container", "plugins"],
  ...["web_search_options", "previous_response_id", "conversation", "prompt"],
];

/** An outside agent's request, held to the job's model and to what can be metered. `own` are our requests' fields. */
export function restrained(body: Body, protocol: Protocol, own: Body, maxOutputTokens: number): Body {
  const hosted = list(body.tools).find((tool) => ![undefined, "function", "custom"].includes(tool?.type as string));
  if (hosted) throw new InputError(`The tool "${hosted.type}" would run at the provider, outside the sandbox.`);
  const asked = CAPS.map((field) => Number(body[field])).filter((count) => count > 0);
  const kept = Object.entries(body).filter(([field]) => ![...CAPS, ...DROPPED, "stream_options"].includes(field));
  return {
    ...Object.fromEntries(kept),
    model: own.model,
    [CAPS.find((field) => field in own) as string]: Math.min(maxOutputTokens, ...asked),
    ...(body.stream === true && own.stream_options !== undefined && { stream_options: own.stream_options }),
    ...(protocol === "openai-responses" && { store: false }),
  };
}

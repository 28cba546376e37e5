import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

const TEXT_KEYS = ["content", "text", "output", "arguments"];
const messagesOf = (body) => body.messages ?? body.input;

function textsIn(node) {
  return Object.entries(node ?? {}).flatMap(([key, value]) => {
    if (typeof value === "object") return textsIn(value);
    return typeof value === "string" && TEXT_KEYS.includes(key) ? [value] : [];
  });
}

export function textOf({ body }) {
  return [body.instructions ?? [], textsIn(messagesOf(body))].flat().join("\n");
}

/** o200k, over the messages' text and the tools' schemas as compact JSON. */
export function tokensOf(request) {
  return countTokens(textOf(request)) + countTokens(JSON.stringify(request.body.tools));
}

/** Whether a provider's prefix cache could serve all of each request to the next. */
export function eachExtendsTheLast(requests) {
  const prefixes = requests.map(({ body }) => JSON.stringify([body.instructions, body.tools, ...messagesOf(body)]));
  return prefixes.slice(1).every((text, index) => text.startsWith(prefixes[index].slice(0, -1)));
}

/** From each answer to the next request, which leaves the model's own time out. */
export function gapsOf(requests) {
  return requests.slice(1).map(({ at }, index) => at - requests[index].answeredAt);
}

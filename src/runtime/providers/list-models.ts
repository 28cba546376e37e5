import { json } from "node:stream/consumers";
import type { Endpoint } from "./endpoint.ts";
import { sendRequest } from "./http.ts";

const TIMEOUT_MS = 20_000;
const MAX_DEPTH = 3;

export async function listModels({ baseUrl, protocol, apiKey }: Endpoint): Promise<string[]> {
  const isAnthropic = protocol === "anthropic-messages";
  const response = await sendRequest(`${baseUrl}${isAnthropic ? "/v1/models?limit=1000" : "/models"}`, {
    headers: {
      "user-agent": "pullwright",
      ...(apiKey && { authorization: `Bearer ${apiKey}` }),
      ...(isAnthropic && { "anthropic-version": "2023-06-01" }),
    },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.statusCode === 200) return modelIdsIn(await json(response));
  response.destroy();
  throw new Error(`it answered ${response.statusCode}`);
}

/** Gateways wrap the list in whatever they like, and name its entries by one of several fields. */
export function modelIdsIn(value: unknown, depth = 0): string[] {
  if (Array.isArray(value)) {
    const ids = value.map((each) => each?.id ?? each?.model ?? each?.model_name ?? each?.name ?? each);
    return ids.filter((id) => typeof id === "string");
  }
  if (typeof value !== "object" || value === null || depth === MAX_DEPTH) return [];
  const lists = Object.values(value).map((inner) => modelIdsIn(inner, depth + 1));
  const [longest = []] = lists.sort((a, b) => b.length - a.length);
  const { models } = value as { models?: object };
  return longest.length > 0 || models?.constructor !== Object ? longest : Object.keys(models);
}

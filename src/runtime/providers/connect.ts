import { isPluginRef } from "../../domain/plugged.ts";
import type { Protocol } from "../../domain/provider.ts";
import { withoutImages } from "../conversation.ts";
import { type Completion, estimateTokens, type Model } from "../model.ts";
import { PLUGGED_PROVIDERS } from "../plugged.ts";
import type { Adapter } from "./adapter.ts";
import type { Endpoint } from "./endpoint.ts";
import { pricingOf } from "./pricing.ts";
import { send } from "./send.ts";

const DEFAULT_CONTEXT_WINDOW = 128_000;
const MAX_DEFAULT_OUTPUT_TOKENS = 32_000;

// An SDK is loaded only by a job that uses it.
const ADAPTERS: Record<Protocol, () => Promise<{ adapter: Adapter }>> = {
  "openai-completions": () => import("./completions.ts"),
  "openai-responses": () => import("./responses.ts"),
  "anthropic-messages": () => import("./messages.ts"),
};

export async function connectModel(endpoint: Endpoint, cacheKey: string): Promise<Model> {
  const { protocol } = endpoint;
  const loading = isPluginRef(protocol) ? { adapter: PLUGGED_PROVIDERS.need(protocol) } : ADAPTERS[protocol]();
  const [{ adapter }, pricing] = await Promise.all([loading, pricingOf(endpoint)]);
  const contextWindow = endpoint.contextWindow ?? pricing.contextWindow ?? DEFAULT_CONTEXT_WINDOW;
  const maxOutputTokens =
    endpoint.maxOutputTokens ?? Math.min(MAX_DEFAULT_OUTPUT_TOKENS, Math.floor(contextWindow / 8));
  const settings = adapter.settings(endpoint, maxOutputTokens, cacheKey);
  const request: Model["request"] = ({ messages, ...conversation }) => {
    if (conversation.relay) return conversation.relay.body;
    const shown = endpoint.dialect.images === false ? messages.map(withoutImages) : messages;
    return { ...settings, ...adapter.render({ ...conversation, messages: shown }, endpoint) };
  };

  const complete: Model["complete"] = async (conversation, signal): Promise<Completion> => {
    const started = performance.now();
    const body = request(conversation);
    const answer = await send(adapter, endpoint, body, signal, conversation.relay);
    const { calls, native, costUsd, usage: reported, ...raw } = answer;
    const usage = reported ?? {
      ...{ inputTokens: estimateTokens(body), outputTokens: estimateTokens([raw, calls]) },
      ...{ cachedTokens: 0, cacheWriteTokens: 0 },
    };
    // A call in a reply that was cut or refused may be half of one, so it neither runs nor goes back.
    const isWhole = raw.stop === "end" || raw.stop === "pause";
    const reply = {
      ...{ model: endpoint.name, ...raw, native: isWhole ? native : null },
      ...{ usage, usageEstimated: !reported, costUsd: costUsd ?? pricing.costOf(usage) },
      ms: Math.round(performance.now() - started),
    };
    return { reply, calls: isWhole ? calls : [] };
  };
  return {
    name: endpoint.name,
    protocol: endpoint.protocol,
    effort: endpoint.effort,
    contextWindow,
    maxOutputTokens,
    settings,
    request,
    complete,
  };
}

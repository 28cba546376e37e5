import { isPluginRef } from "../../domain/plugged.ts";
import type { Protocol } from "../../domain/provider.ts";
import { type Relay, withoutImages } from "../conversation.ts";
import { type Completion, estimateTokens, type Model, ModelError } from "../model.ts";
import { PLUGGED_PROVIDERS } from "../plugged.ts";
import type { Adapter, Body, RawReply } from "./adapter.ts";
import { classify } from "./classify.ts";
import type { Endpoint } from "./endpoint.ts";
import { pricingOf } from "./pricing.ts";

const DEFAULT_CONTEXT_WINDOW = 128_000;
const MAX_DEFAULT_OUTPUT_TOKENS = 32_000;
/** The SDKs add headers from the environment, and those meant for one vendor must not reach another. */
const SENT_HEADERS = ["accept", "content-type", "user-agent", "anthropic-version"];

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
    const {
      calls,
      native,
      costUsd,
      usage: reported,
      ...raw
    } = await send(adapter, endpoint, body, signal, conversation.relay);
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

/** Watches for a stall by bytes, because the SDKs hide the comments with which a busy provider keeps a stream alive. */
async function send(
  adapter: Adapter,
  endpoint: Endpoint,
  body: Body,
  signal: AbortSignal,
  relay?: Relay,
): Promise<RawReply> {
  const request = new AbortController();
  const onAbort = (): void => request.abort(signal.reason);
  const onStall = (): void =>
    request.abort(new ModelError("transient", `Nothing arrived for ${endpoint.stallMs / 1000} s.`));
  // After a pause of this process, timers fire before it reads what has arrived, and a paid reply would be lost.
  let lastChance: NodeJS.Timeout | undefined;
  const timer = setTimeout(() => {
    lastChance = setTimeout(onStall, Math.min(1000, endpoint.stallMs / 4));
  }, endpoint.stallMs);
  const watchedFetch: typeof fetch = async (url, init) => {
    const headers = new Headers([...new Headers(init?.headers)].filter(([name]) => SENT_HEADERS.includes(name)));
    if (endpoint.apiKey) headers.set("authorization", `Bearer ${endpoint.apiKey}`);
    if (relay?.beta) headers.set("anthropic-beta", relay.beta);
    const response = await fetch(url, {
      ...init,
      ...(relay && { body: JSON.stringify(body) }),
      headers,
      signal: request.signal,
    });
    const watcher = new TransformStream({
      transform(chunk, controller) {
        clearTimeout(lastChance);
        timer.refresh();
        controller.enqueue(chunk);
      },
    });
    const watched = new Response(response.body?.pipeThrough(watcher), response);
    return relay && response.ok ? relay.tap(watched) : watched;
  };
  signal.throwIfAborted();
  signal.addEventListener("abort", onAbort);
  try {
    return await adapter.send(endpoint, { ...body, stream: true }, watchedFetch);
  } catch (error) {
    request.signal.throwIfAborted();
    request.abort();
    throw classify(error, endpoint);
  } finally {
    clearTimeout(timer);
    clearTimeout(lastChance);
    signal.removeEventListener("abort", onAbort);
  }
}

import { ReadableStream } from "node:stream/web";
import type { Relay } from "../conversation.ts";
import { ModelError } from "../model.ts";
import type { Adapter, Body, RawReply } from "./adapter.ts";
import { classify } from "./classify.ts";
import type { Endpoint } from "./endpoint.ts";
import { sendRequest } from "./http.ts";

/** The SDKs add headers from the environment, and those meant for one vendor must not reach another. */
const SENT_HEADERS = ["accept", "content-type", "user-agent", "anthropic-version"];

/** Watches for a stall by bytes, because the SDKs hide the comments with which a busy provider keeps a stream alive. */
export async function send(
  adapter: Adapter,
  endpoint: Endpoint,
  body: Body,
  signal: AbortSignal,
  relay?: Relay,
): Promise<RawReply> {
  signal.throwIfAborted();
  const request = new AbortController();
  const onAbort = (): void => request.abort(signal.reason);
  const onStall = (): void =>
    request.abort(new ModelError("transient", `Nothing arrived for ${endpoint.stallMs / 1000} s.`));
  // After a pause of this process, timers fire before it reads what has arrived, and a paid reply would be lost.
  let lastChance: NodeJS.Timeout | undefined;
  const timer = setTimeout(() => {
    lastChance = setTimeout(onStall, Math.min(1000, endpoint.stallMs / 4));
  }, endpoint.stallMs);

  async function* watched(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      clearTimeout(lastChance);
      timer.refresh();
      yield chunk;
    }
  }
  const watchedFetch: typeof fetch = async (url, init) => {
    const options = { method: init?.method, headers: headersOf(init, endpoint, relay), signal: request.signal };
    const answer = await sendRequest(String(url), options, relay ? JSON.stringify(body) : (init?.body as string));
    const response = new Response(ReadableStream.from(watched(answer)), {
      status: answer.statusCode,
      headers: answer.headers as Record<string, string>,
    });
    return relay && response.ok ? relay.tap(response) : response;
  };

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

function headersOf(init: RequestInit | undefined, { apiKey }: Endpoint, relay?: Relay): Record<string, string> {
  const given = init?.headers instanceof Headers ? init.headers : new Headers(init?.headers);
  return {
    ...Object.fromEntries([...given].filter(([name]) => SENT_HEADERS.includes(name))),
    "accept-encoding": "identity",
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...(relay?.beta && { "anthropic-beta": relay.beta }),
  };
}

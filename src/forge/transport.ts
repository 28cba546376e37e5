import { rootMessageOf } from "../domain/errors.ts";
import { MB } from "../domain/size-limits.ts";
import { oneLine, storable } from "../domain/text.ts";
import { ForgeError, forgeErrorIn, type JobLog } from "./forge.ts";

const TIMEOUT_MS = 30_000;
const DEFAULT_WAIT_MS = 60_000;
const MAX_WAIT_MS = 3_660_000;
const MAX_LOG_CHARS = 2 * MB;
const MAX_FAILED_JOBS = 3;

/** Carries every request to one forge's API. It keeps the credential on that host, and keeps to the rate limit. */
export class Transport {
  readonly #name: string;
  readonly #origin: string;
  #blockedUntil = 0;

  constructor(name: string, apiUrl: string) {
    this.#name = name;
    this.#origin = new URL(apiUrl).origin;
  }

  /** Rejects with a `ForgeError` unless the answer is a success. */
  async fetch(url: string, init: RequestInit): Promise<Response> {
    // An answer can name the next page's URL. On a redirect to another origin, fetch itself drops the credential.
    const { origin } = new URL(url);
    if (origin !== this.#origin) {
      throw new ForgeError(`${this.#name} pointed to ${origin}, where its credential is not sent`, false);
    }
    const retryAfterMs = this.#blockedUntil - Date.now();
    if (retryAfterMs > 0) throw new ForgeError(`${this.#name}'s rate limit is used up`, true, { retryAfterMs });
    const response = await this.heard(fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) }));
    if (response.ok) return response;
    throw await this.#refusal(response);
  }

  /** A connection can also break while a body is read. */
  heard<Result>(reading: Promise<Result>): Promise<Result> {
    return reading.catch((cause) => {
      if (forgeErrorIn(cause)) throw forgeErrorIn(cause);
      if (cause instanceof SyntaxError) {
        throw new ForgeError(`${this.#name} did not answer in JSON; check the forge's kind and url`, false, { cause });
      }
      throw new ForgeError(`${this.#name} gave no answer: ${oneLine(rootMessageOf(cause), 300)}`, true, { cause });
    });
  }

  /** Memory stays flat however long a log is. */
  logsOf<Job extends { name: string }>(
    failed: Job[],
    open: (job: Job) => Promise<Response["body"]>,
  ): Promise<JobLog[]> {
    const read = async (job: Job): Promise<JobLog> => {
      let text = "";
      for await (const chunk of (await open(job))?.pipeThrough(new TextDecoderStream()) ?? []) {
        text += chunk;
        if (text.length > 2 * MAX_LOG_CHARS) text = text.slice(-MAX_LOG_CHARS);
      }
      return { name: job.name, text: storable(text.slice(-MAX_LOG_CHARS)) };
    };
    return this.heard(Promise.all(failed.slice(0, MAX_FAILED_JOBS).map(read)));
  }

  async #refusal(response: Response): Promise<ForgeError> {
    const { status, headers, statusText } = response;
    const said = oneLine(messagesIn(await response.json().catch(() => statusText)).join(": "), 300);
    const isSpent = (headers.get("x-ratelimit-remaining") ?? headers.get("ratelimit-remaining")) === "0";
    const isLimited =
      status === 429 || (status === 403 && (isSpent || headers.has("retry-after") || /rate limit/i.test(said)));
    const retryAfterMs = waitAskedFor(headers, isSpent) ?? (isLimited ? DEFAULT_WAIT_MS : undefined);
    // GitHub bans those who keep asking.
    if (isLimited) this.#blockedUntil = Date.now() + (retryAfterMs ?? 0);
    // A pull request that "already exists" is found by the next try, which looks before it creates.
    const isTransient = isLimited || status >= 500 || status === 408 || /request already exists/i.test(said);
    return new ForgeError(`${this.#name} answered ${status}: ${said}`, isTransient, { status, retryAfterMs });
  }
}

function waitAskedFor(headers: Headers, isSpent: boolean): number | undefined {
  const after = headers.get("retry-after");
  const reset = isSpent && (headers.get("x-ratelimit-reset") ?? headers.get("ratelimit-reset"));
  const afterMs = after && (/^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now());
  const waitMs = after ? Number(afterMs) : reset ? Number(reset) * 1000 - Date.now() : Number.NaN;
  return Number.isNaN(waitMs) ? undefined : Math.min(Math.max(waitMs, 1000), MAX_WAIT_MS);
}

/** Each forge nests its complaints in its own way. */
function messagesIn(body: unknown): string[] {
  if (typeof body !== "object" || body === null) return body ? [String(body)] : [];
  const { message, error, errors } = body as Record<string, unknown>;
  return (message || error || errors ? [message, error, errors] : Object.values(body)).flatMap(messagesIn);
}

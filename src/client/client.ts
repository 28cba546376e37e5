import { createParser } from "eventsource-parser";
import { rootMessageOf } from "../domain/errors.ts";
import type { JobEvent } from "../domain/events.ts";
import type { ForkRequest } from "../domain/fork.ts";
import type { CheckTests } from "../domain/gate.ts";
import type { JobRequest, RetryRequest } from "../domain/job.ts";
import type { JobFilter, Page, Receipt } from "../domain/receipt.ts";

export * from "./automations.ts";
export * from "./forges.ts";
export * from "./operator.ts";
export type { ForkRequest, JobEvent, JobFilter, JobRequest, Page, Receipt, RetryRequest };

const RECONNECT_MS = 500;
const MAX_RECONNECTS = 120;

/** The server refused a request. `status` is 0 if it could not be reached. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, detail: string, options?: ErrorOptions) {
    super(detail, options);
    this.status = status;
  }
}

/** Whether asking again would give the same answer. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && error.status >= 400 && error.status < 500;
}

export interface RequestOptions {
  body?: unknown;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export type Answer = Pick<Response, "ok" | "status" | "body" | "json" | "arrayBuffer">;

export type Fetch = (
  url: string,
  request: { method: string; headers: Record<string, string>; body?: string; signal?: AbortSignal },
) => Promise<Answer>;

/** A typed client for the HTTP API. It needs only `fetch`, so it also runs in a browser. */
export class Client {
  readonly #url: string;
  readonly #token: string | undefined;
  readonly #send: Fetch;

  constructor({ url, token }: { url: string; token?: string }, send: Fetch = (...args) => fetch(...args)) {
    this.#send = send;
    this.#url = url.replace(/\/+$/, "");
    this.#token = token;
  }

  /** Submissions with one `key` make one job. */
  submit(job: JobRequest, key?: string): Promise<Receipt> {
    return this.json("POST", "/v1/jobs", { body: job, headers: keyHeader(key) });
  }

  job(id: string): Promise<Receipt> {
    return this.json("GET", jobPath(id));
  }

  jobs(filter: Partial<JobFilter> = {}): Promise<Page<Receipt>> {
    return this.json("GET", "/v1/jobs", { query: filter });
  }

  async patch(id: string): Promise<Uint8Array> {
    return new Uint8Array(await (await this.request("GET", `${jobPath(id)}/patch`)).arrayBuffer());
  }

  retry(id: string, changes: RetryRequest = {}): Promise<Receipt> {
    return this.json("POST", `${jobPath(id)}/retry`, { body: changes });
  }

  /** With `commit`, an approval holds only for that commit. */
  decide(id: string, decision: "cancel" | "approve" | "reject", commit?: string): Promise<Receipt> {
    return this.json("POST", `${jobPath(id)}/${decision}`, { body: commit ? { commit } : undefined });
  }

  /** Gives a new job, which goes on from one of this one's steps. */
  fork(id: string, changes: ForkRequest = {}): Promise<Receipt> {
    return this.json("POST", `${jobPath(id)}/fork`, { body: changes });
  }

  /** Gives a new job, whose `verification` will say whether the verdict holds. */
  verify(id: string): Promise<Receipt> {
    return this.json("POST", `${jobPath(id)}/verify`);
  }

  async tests(id: string): Promise<CheckTests[]> {
    return (await this.json<Page<CheckTests>>("GET", `${jobPath(id)}/tests`)).items;
  }

  /** The log so far. */
  async *events(id: string): AsyncGenerator<JobEvent> {
    for (let cursor: string | null = "0"; cursor !== null;) {
      const page: Page<JobEvent> = await this.json("GET", `${jobPath(id)}/events`, { query: { cursor } });
      yield* page.items;
      cursor = page.nextCursor;
    }
  }

  /** The log, live, until the job ends or waits for approval. It rides out a restart of the server. */
  async *follow(
    id: string,
    { afterSeq = 0, signal }: { afterSeq?: number; signal?: AbortSignal } = {},
  ): AsyncGenerator<JobEvent> {
    for (let seq = afterSeq, failures = 0; ;) {
      try {
        for await (const event of this.#stream(id, seq, signal)) {
          [seq, failures] = [event.seq, 0];
          yield event;
        }
        if (!["queued", "running"].includes((await this.job(id)).status)) return;
      } catch (error) {
        if (isRefusal(error) || signal?.aborted || ++failures > MAX_RECONNECTS) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  }

  async json<Result>(method: string, path: string, options?: RequestOptions): Promise<Result> {
    const answer = await this.request(method, path, options);
    return (await answer.json().catch((cause) => {
      options?.signal?.throwIfAborted();
      throw new ApiError(0, `${this.#url} did not answer with JSON. Is that the address of a Pullwright server?`, {
        cause,
      });
    })) as Result;
  }

  /** Rejects with an `ApiError` unless the answer is a success. */
  async request(
    method: string,
    path: string,
    { body, query = {}, headers, signal }: RequestOptions = {},
  ): Promise<Answer> {
    const search = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
    const response = await this.#send(`${this.#url}${path}${search.size > 0 ? `?${search}` : ""}`, {
      method,
      signal,
      body: JSON.stringify(body),
      headers: {
        ...headers,
        // The server takes a session's cookie only with this, which no other site can make a browser send.
        "x-pullwright-client": "1",
        ...(this.#token && { authorization: `Bearer ${this.#token}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
      },
    }).catch((cause) => {
      signal?.throwIfAborted();
      throw new ApiError(0, `Could not reach ${this.#url}: ${rootMessageOf(cause)}. Is the server running?`, { cause });
    });
    if (response.ok) return response;
    const problem = (await response.json().catch(() => ({}))) as { detail?: string };
    throw new ApiError(response.status, problem.detail ?? `${this.#url} answered ${response.status}.`);
  }

  async *#stream(id: string, afterSeq: number, signal?: AbortSignal): AsyncGenerator<JobEvent> {
    const headers = { accept: "text/event-stream", "last-event-id": String(afterSeq) };
    const { body } = await this.request("GET", `${jobPath(id)}/events`, { headers, signal });
    const events: JobEvent[] = [];
    const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) });
    for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
      parser.feed(text);
      yield* events.splice(0);
    }
  }
}

export function keyHeader(key: string | undefined): RequestOptions["headers"] {
  // A header holds only Latin-1.
  return key === undefined ? undefined : { "idempotency-key": key.replace(/[^ -~]+/g, encodeURIComponent) };
}

function jobPath(id: string): string {
  return `/v1/jobs/${encodeURIComponent(id)}`;
}

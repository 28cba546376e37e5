import type { IncomingMessage, ServerResponse } from "node:http";
import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import { InputError, JobFailure, messageOf } from "../../domain/errors.ts";
import type { NewEvent } from "../../domain/events.ts";
import type { Protocol } from "../../domain/provider.ts";
import type { Redactor } from "../../domain/redactor.ts";
import { MB } from "../../domain/size-limits.ts";
import { PROXY_PORT } from "../../sandbox/guest/protocol.ts";
import type { Assignment } from "../agent.ts";
import { checkLimits } from "../limits.ts";
import { type Model, ModelError } from "../model.ts";
import { type Body, jsonObjectIn } from "../providers/adapter.ts";
import { restrained, WIRES } from "./wire.ts";

const MAX_BODY_BYTES = 32 * MB;
const MAX_FAILURES_IN_A_ROW = 8;
const ORIGIN = `http://127.0.0.1:${PROXY_PORT}`;

/** An outside agent's turn, during which alone it may call the model. */
export interface Turn extends Pick<Assignment, "log" | "limits" | "signal"> {
  fail(error: unknown): void;
  onActivity(): void;
}

/** The model as an outside agent sees it: an endpoint on the sandbox's loopback that needs no key. */
export class Gateway {
  turn?: Turn;
  readonly #model: Model;
  readonly #redactor: Redactor;
  // One request at a time, so that a burst cannot get past a limit together.
  readonly #inTurn = new Mutex();
  #failures: ModelError[] = [];
  #last: { fields?: Body; history: unknown[] } = { history: [] };

  constructor(model: Model, redactor: Redactor) {
    if (!(model.protocol in WIRES))
      throw new InputError(`An ACP agent cannot use ${model.name}, whose protocol is a plugin's.`);
    this.#model = model;
    this.#redactor = redactor;
  }

  /** What tells an agent where the model is. */
  get environment(): Record<string, string> {
    const { protocol, settings } = this.#model;
    const [vendor, url] = protocol === "anthropic-messages" ? ["ANTHROPIC", ORIGIN] : ["OPENAI", `${ORIGIN}/v1`];
    return {
      PULLWRIGHT_MODEL: String(settings.model),
      PULLWRIGHT_MODEL_URL: `${ORIGIN}/v1`,
      [`${vendor}_BASE_URL`]: url,
      [`${vendor}_API_KEY`]: "added-by-the-worker",
    };
  }

  /** Waits until all requests are counted. Throws if the last one failed, whatever the agent made of that. */
  async settle(): Promise<void> {
    await this.#inTurn.waitForUnlock();
    const cause = this.#failures.at(-1);
    if (cause) throw this.#failure(cause);
  }

  serve(incoming: IncomingMessage, response: ServerResponse): void {
    const { turn } = this;
    this.#inTurn
      .runExclusive(() => this.#relay(incoming, response, turn))
      .catch((error) => {
        if (error instanceof ModelError && this.#failures.push(error) >= MAX_FAILURES_IN_A_ROW)
          turn?.fail(this.#failure(error));
        if (!(error instanceof ModelError || error instanceof BadRequest)) turn?.fail(error);
        if (response.headersSent) return void response.destroy();
        const status = error instanceof ModelError && error.kind === "transient" ? 503 : 400;
        const body = { type: "error", error: { type: "api_error", message: this.#redactor.text(messageOf(error)) } };
        response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
      });
  }

  async #relay(incoming: IncomingMessage, response: ServerResponse, turn: Turn | undefined): Promise<void> {
    const model = this.#model;
    const wire = WIRES[model.protocol as Protocol];
    if (!turn || turn !== this.turn) throw new BadRequest("The agent's turn is over.");
    if (incoming.method !== "POST" || !wire.path.test(incoming.url?.split("?")[0] ?? ""))
      throw new BadRequest(`This job's model speaks only ${model.protocol}.`);
    const body = await this.#read(incoming);
    checkLimits(turn.log.progress, turn.limits);
    await turn.log.append(this.#record(body, wire.history));

    const tap = async (answer: Response): Promise<Response> => {
      response.writeHead(200, { "content-type": answer.headers.get("content-type") ?? "application/json" });
      // Read to the end even if the agent hangs up, since the usage comes last.
      const chunks: Uint8Array[] = [];
      for await (const chunk of answer.body ?? []) {
        turn.onActivity();
        chunks.push(chunk);
        response.write(chunk);
      }
      const text = String(Buffer.concat(chunks));
      const whole = jsonObjectIn(text);
      const events =
        whole && wire.eventsOf(whole).map((each) => `event: ${each.type ?? ""}\ndata: ${JSON.stringify(each)}\n\n`);
      return new Response(events?.join("") ?? text, { headers: { "content-type": "text/event-stream" } });
    };
    const relay = { body, tap, beta: incoming.headers["anthropic-beta"]?.toString() };
    const { reply } = await model.complete(
      { purpose: "work", system: "", tools: [], messages: [], pending: [], relay },
      turn.signal,
    );
    this.#failures = [];
    await turn.log.append({ type: "model.reply", data: { ...reply, native: null } });
    response.end();
  }

  async #read(incoming: IncomingMessage): Promise<Body> {
    const { protocol, settings, maxOutputTokens } = this.#model;
    const chunks: Buffer[] = [];
    let bytes = 0;
    try {
      for await (const chunk of incoming) {
        bytes += chunk.length;
        if (bytes > MAX_BODY_BYTES) throw new InputError(`The request is larger than ${MAX_BODY_BYTES / MB} MB.`);
        chunks.push(chunk);
      }
      const body = jsonObjectIn(String(Buffer.concat(chunks)));
      if (!body) throw new InputError("The request is not a JSON object.");
      // Before the model sees it, so that the log holds exactly what was sent.
      return this.#redactor.value(restrained(body, protocol as Protocol, settings, maxOutputTokens));
    } catch (cause) {
      throw new BadRequest(messageOf(cause), { cause });
    }
  }

  #record({ ...fields }: Body, historyField: string): NewEvent {
    const history = [fields[historyField] ?? []].flat();
    delete fields[historyField];
    const changedAt = history.findIndex((message, index) => !isDeepStrictEqual(message, this.#last.history[index]));
    const kept = changedAt < 0 ? history.length : changedAt;
    const areSame = isDeepStrictEqual(fields, this.#last.fields);
    this.#last = { fields, history };
    return { type: "acp.request", data: { ...(!areSame && { fields }), kept, added: history.slice(kept) } };
  }

  #failure(cause: ModelError): JobFailure {
    return new JobFailure("model_error", `${this.#model.name}: ${cause.message}`, { cause });
  }
}

class BadRequest extends Error {}

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { PROTOCOLS } from "./model-protocols.ts";
import { close, listen } from "./servers.ts";

export const MODEL_KEY = "scripted-key-0123456789";

// A step is one of these, or a function of the request that gives one, or a promise of one.
export const call = (name, input, rest) => ({ calls: [{ name, input }], ...rest });
export const bash = (command, rest) => call("bash", { command }, rest);
export const say = (text, rest) => ({ text, ...rest });
export const refuse = (status, error, headers) => ({ status, error, headers });
/** Sends these stream events as they are. */
export const raw = (events) => ({ events });
/** Starts a reply and never goes on. */
export const stall = () => ({ stall: true });

/** Answers in all three protocols. Each script is a model of its own, whose last step repeats. */
export async function startScriptedModel() {
  const scripts = new Map();
  const server = createServer(async (request, response) => {
    const fail = (status, error, headers) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify({ error }));
    const protocol = PROTOCOLS[request.url];
    const body = await json(request).catch(() => ({}));
    const script = scripts.get(body.model);
    if (!protocol || !script) return fail(404, { message: "no such model" });
    if (request.headers.authorization !== `Bearer ${MODEL_KEY}`) return fail(401, { message: "invalid key" });
    try {
      protocol.check(body);
    } catch (error) {
      return fail(400, { type: "invalid_request_error", message: error.message });
    }

    const seen = {
      body,
      headers: request.headers,
      messages: protocol.messages(body),
      lastText: protocol.lastText(body),
    };
    const next = script.steps[Math.min(script.requests.push(seen), script.steps.length) - 1];
    const step = await (typeof next === "function" ? next(seen) : next);
    if (step.status) return fail(step.status, step.error, step.headers);
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    if (step.stall) return;
    for (const event of step.events ?? protocol.events(replyOf(step, body), body)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  const url = await listen(server);
  const provider = (protocol, baseUrl) => ({ protocol, baseUrl, apiKeyEnv: "SCRIPTED_KEY" });

  return {
    url,
    /** For the operator's config. */
    providers: {
      completions: provider("openai-completions", `${url}/v1`),
      responses: provider("openai-responses", `${url}/v1`),
      messages: provider("anthropic-messages", url),
    },
    /** `model` goes in a job, and `requests` fills with what was received. `id` picks a model that the config describes. */
    script(steps, { provider = "completions", id = randomUUID() } = {}) {
      scripts.set(id, { steps, requests: [] });
      return { model: `${provider}/${id}`, requests: scripts.get(id).requests };
    },
    stop: () => close(server),
  };
}

function replyOf({ text = "", reasoning = "", calls = [], stop, usage }, body) {
  const id = randomUUID().slice(0, 8);
  return {
    ...{ id, text, reasoning, stop },
    calls: calls.map(({ name, input }, index) => ({
      id: `call_${id}_${index}`,
      name,
      input: typeof input === "string" ? input : JSON.stringify(input),
    })),
    usage: { input: Math.ceil(JSON.stringify(body).length / 4), cached: 0, output: 20, ...usage },
  };
}

// The one model that every contender talks to. Unlike that of the tests, it takes any request and any shell tool.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { PROTOCOLS } from "../test/support/model-protocols.ts";
import { close, listen } from "../test/support/servers.ts";

const USAGE = { input: 1000, cached: 0, output: 20 };
const SHELLS = {
  bash: (command) => ({ command, description: "Run it" }),
  exec_command: (cmd) => ({ cmd, yield_time_ms: 30_000 }),
};

export async function startModel() {
  let answer;
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request);
    const at = performance.now();
    const protocol = PROTOCOLS[request.url];
    if (!protocol) return response.writeHead(404).end();
    const body = JSON.parse(bytes);
    const seen = { body, at };
    // A request with no tools is a peer's aside, such as for a session's title.
    const command = body.tools?.length > 0 ? await answer(seen) : undefined;
    const id = randomUUID().slice(0, 8);
    const calls = command === undefined ? [] : [{ id: `call_${id}`, ...shellCall(body.tools, command) }];
    const reply = { id, calls, text: calls.length > 0 ? "" : "Fix the sum", reasoning: "", usage: USAGE };
    const frames = [...protocol.events(reply, body)].filter(({ item }) => item?.type !== "reasoning").map(frameOf);
    response.writeHead(200, { "content-type": "text/event-stream" });
    seen.answeredAt = performance.now();
    response.end(frames.join("") + (body.messages ? "data: [DONE]\n\n" : ""));
  });
  return {
    url: `${await listen(server)}/v1`,
    /** Has the next conversation run `commands` and end. The list that it gives fills with the requests. */
    script(commands, delayMs = 0) {
      const requests = [];
      answer = async (seen) => {
        const command = commands[requests.push(seen) - 1];
        if (delayMs > 0) await sleep(delayMs);
        return command;
      };
      return requests;
    },
    /** For many conversations at once. `next` gives a command, or nothing to end the turn. */
    answerWith(next) {
      answer = next;
    },
    stop: () => close(server),
  };
}

function shellCall(tools, command) {
  const { name, parameters } = tools.map((tool) => tool.function ?? tool).find(({ name }) => name in SHELLS);
  const known = Object.entries(SHELLS[name](command)).filter(([key]) => key in parameters.properties);
  return { name, input: JSON.stringify(Object.fromEntries(known)) };
}

function frameOf(event) {
  if (event.response) {
    const usage = { ...event.response.usage, total_tokens: USAGE.input + USAGE.output };
    event.response = { ...event.response, id: `resp_${randomUUID()}`, usage };
  }
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

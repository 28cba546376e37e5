// Not a model: an OpenAI-compatible endpoint that plays back fixed replies, so that the demo needs no key.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const call = (name, input) => ({
  tool_calls: [{ index: 0, id: `call_${name}`, function: { name, arguments: JSON.stringify(input) } }],
});

const SCRIPTS = {
  "false-done": [
    call("edit", { path: "paginate.js", old: "Math.floor", new: "Math.round" }),
    { content: "Done. All tests pass." },
  ],
  "real-fix": [
    call("bash", { command: "npm test" }),
    call("read", { path: "paginate.js" }),
    call("edit", { path: "paginate.js", old: "Math.floor", new: "Math.ceil" }),
    { content: "Count a last page that is not full\n\npageCount rounded down, so the last items were on no page." },
  ],
};

export async function startScriptedModel() {
  const server = createServer(async (request, response) => {
    const { model, messages } = await json(request);
    const script = SCRIPTS[model];
    const delta = script[messages.filter(({ role }) => role === "assistant").length] ?? script.at(-1);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: "stop" }] })}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/v1`, models: Object.keys(SCRIPTS), server };
}

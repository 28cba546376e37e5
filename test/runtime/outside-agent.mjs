// An ACP agent that does what its first argument says, well or badly.
import { writeFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const post = (path, body) =>
  fetch(process.env.PULLWRIGHT_MODEL_URL + path, { method: "POST", body: JSON.stringify(body) });
const messages = [{ role: "user", content: [{ type: "text", text: "Hello" }] }];
const option = (kind) => ({ kind, name: kind, optionId: `id-${kind}` });

const BEHAVIOURS = {
  crash() {
    console.error("out of cheese");
    process.exit(9);
  },
  hang: () => new Promise(() => {}),
  async spend() {
    for (;;) await Promise.all([1, 2, 3].map(async () => (await post("/messages", { stream: true, messages })).text()));
  },
  async probe(client, sessionId) {
    const ask = async (kind, ...options) => {
      const request = { sessionId, toolCall: { toolCallId: "1", title: "Act", kind }, options: options.map(option) };
      const { outcome } = await client.request(acp.methods.client.session.requestPermission, request);
      return outcome.optionId ?? outcome.outcome;
    };
    const answers = [
      await ask("edit", "allow_always", "allow_once", "reject_once"),
      await ask("fetch", "allow_once", "reject_once"),
      await ask(undefined, "allow_once"),
      await ask("edit", "allow_always"),
      (await post("/files", {})).status,
      (await post("/messages", { messages, tools: [{ type: "web_search_20250305" }] })).status,
      (await (await post("/messages", { model: "dearer", max_tokens: 1e7, messages })).json()).content[0].text,
    ];
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: answers.join(" ") } };
    await client.notify(acp.methods.client.session.update, { sessionId, update });
  },
};

acp
  .agent({ name: "outside" })
  .onRequest(acp.methods.agent.initialize, () => ({ protocolVersion: 1 }))
  .onRequest(acp.methods.agent.session.new, () => ({ sessionId: "s" }))
  .onRequest(acp.methods.agent.session.prompt, async ({ client, params }) => {
    writeFileSync("work.txt", "so far\n");
    await BEHAVIOURS[process.argv[2]](client, params.sessionId);
    return { stopReason: "end_turn" };
  })
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));

import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { LIMIT_DEFAULTS } from "../../src/domain/agent.ts";
import { NO_PROGRESS } from "../../src/domain/progress.ts";
import { LoopAgent } from "../../src/runtime/loop.ts";
import { defineTool } from "../../src/runtime/tools/tool.ts";

const USAGE = { inputTokens: 1, cachedTokens: 0, cacheWriteTokens: 0, outputTokens: 1 };

/** Has the model make these calls in one reply. Gives each thing that was done, with the events not yet durable then. */
async function undurableAt(names, commandsActOutside) {
  let durable = 0;
  const log = {
    events: [],
    progress: NO_PROGRESS,
    async append(...events) {
      const count = log.events.push(...events);
      await setImmediate();
      durable = count;
    },
  };
  const seen = [];
  const note = (what) => seen.push([what, log.events.length - durable]);
  const tool = (name) => defineTool(name, "", {}, async () => String(note(name)));
  const model = {
    ...{ name: "a/b", contextWindow: 9000, maxOutputTokens: 100 },
    async complete() {
      const calls = note("request") > 1 ? [] : names.map((name) => ({ id: name, name, arguments: "" }));
      return { reply: { text: "", stop: "end", usage: USAGE }, calls };
    },
  };
  await new LoopAgent(model, [tool("bash"), { ...tool("post"), actsOutside: true }]).work({
    ...{ task: "", briefing: { checks: [], notes: [], instructions: [] }, limits: LIMIT_DEFAULTS },
    ...{ log, commandsActOutside, signal: new AbortController().signal },
  });
  note("claim");
  return seen.map(([what, count]) => `${what} ${count}`);
}

test("only a call that stays in the sandbox runs ahead of the log", async () => {
  expect(await undurableAt(["bash", "post"], false)).toEqual(["request 0", "bash 3", "post 0", "request 0", "claim 0"]);
  expect(await undurableAt(["bash"], true)).toEqual(["request 0", "bash 0", "request 0", "claim 0"]);
});

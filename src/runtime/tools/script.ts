import { createInterface } from "node:readline";
import { z } from "zod";
import type { EventLog } from "../../domain/events.ts";
import type { Image } from "../../domain/image.ts";
import { MB } from "../../domain/size-limits.ts";
import { clipMiddle, shellQuote } from "../../domain/text.ts";
import { describeExit } from "../../sandbox/sandbox.ts";
import { jsonObjectIn } from "../providers/adapter.ts";
import { callTool, defineTool, MAX_IMAGES, type Tool, type ToolContext, type ToolOutput } from "./tool.ts";

const TIMEOUT_MS = 30 * 60_000;
const MAX_CALLS = 1000;
const MAX_BYTES = 64 * MB;
const KEEP_CHARS = 10_000;
const LOGGED_CHARS = 2000;
/** Sets a call apart from what the script prints. */
const MARK = "\u001epullwright:";

// Runs in the sandbox, as an ES module. Its first line of input is the script, and the others are results.
const RUNNER = `
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
const waiting = new Map();
let count = 0;
const input = createInterface({ input: process.stdin });
const tools = new Proxy({}, { get: (_, name) => (given = {}) => new Promise((resolve, reject) => {
  waiting.set(++count, ({ text, failed }) => (failed ? reject(new Error(text)) : resolve(text)));
  process.stdout.write(${JSON.stringify(MARK)} + JSON.stringify({ id: String(count), name, arguments: JSON.stringify(given) }) + "\\n");
  process.stdin.ref();
}) });
input.once("line", async (line) => {
  input.on("line", (answer) => {
    const result = JSON.parse(answer);
    waiting.get(Number(result.id))?.(result);
    waiting.delete(Number(result.id));
    if (waiting.size === 0) process.stdin.unref();
  });
  process.stdin.unref();
  const onStuck = () => { console.log("The script waits for something that cannot happen."); process.exitCode = 1; };
  process.once("beforeExit", onStuck);
  try {
    const run = new (async () => {}).constructor("tools", "require", JSON.parse(line));
    const value = await run(tools, createRequire(process.cwd() + "/"));
    if (value !== undefined) console.log(value);
  } catch (error) {
    console.log(String(error));
    process.exitCode = 1;
  }
  process.off("beforeExit", onStuck);
});`;

// The shell's parent is the guest, whose Node is there whatever the image holds.
const COMMAND = `exec /proc/$PPID/exe --input-type=module -e ${shellQuote(RUNNER)} 2>&1`;

const Call = z.object({ id: z.string(), name: z.string(), arguments: z.string() });

/** One tool through which a script calls `tools`. The model is told of `described`, and can find the others. */
export function scriptTool(tools: Tool[], described: Tool[], log: EventLog): Tool {
  const description = [
    "Run the body of an async JavaScript function in Node. You see only what it prints or returns, so do many calls in one script.",
    "`await tools.NAME(input)` gives a string, and throws on failure. The tools:",
    ...described.map(signatureOf),
  ].join("\n");
  const tool = defineTool("script", description, { code: z.string() }, ({ code }, context) =>
    runScript(code, tools, log, context),
  );
  return { ...tool, actsOutside: tools.some((each) => each.actsOutside) };
}

async function runScript(code: string, tools: Tool[], log: EventLog, context: ToolContext): Promise<ToolOutput> {
  const stop = new AbortController();
  const inner = { ...context, signal: AbortSignal.any([context.signal, stop.signal]) };
  const { stdin, stdout, exit } = await context.sandbox.spawn(COMMAND, { timeoutMs: TIMEOUT_MS, signal: inner.signal });
  const images: Image[] = [];
  const output = new Ends();
  let [calls, bytes, ending] = [0, 0, ""];
  const cutOff = (why: string): void => {
    ending ||= why;
    stdout.destroy();
  };
  // One at a time, in order, so that running the script again leaves the same workspace.
  let answered = Promise.resolve();
  const answer = async (call: z.infer<typeof Call>): Promise<void> => {
    if (stdout.destroyed) return;
    const { text, failed, images: shown = [] } = await callTool(tools, call, inner);
    images.push(...shown);
    images.splice(0, images.length - MAX_IMAGES);
    const [given, got] = [call.arguments, text].map((each) => clipMiddle(each, LOGGED_CHARS)) as [string, string];
    if (!context.replayOf)
      void log.append({ type: "script.call", data: { name: call.name, arguments: given, text: got, failed } });
    stdin.write(`${JSON.stringify({ id: call.id, text, failed })}\n`);
  };

  stdout.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > MAX_BYTES) cutOff(`stopped after ${MAX_BYTES / MB} MB of output`);
  });
  createInterface({ input: stdout })
    .on("error", () => {})
    .on("line", (line) => {
      const [printed = "", request] = line.split(MARK);
      output.add(request === undefined ? `${printed}\n` : printed);
      const call = request && Call.safeParse(jsonObjectIn(request)).data;
      if (!call) return;
      if (++calls > MAX_CALLS) return cutOff(`stopped after ${MAX_CALLS} calls`);
      answered = answered.then(() => answer(call)).catch((error) => stop.abort(error));
    });
  stdin.write(`${JSON.stringify(code)}\n`);
  const result = await exit.finally(() => answered);
  inner.signal.throwIfAborted();

  const failed = result.exitCode !== 0;
  const text = `${output.text.trimEnd()}${failed ? `\n[${ending || describeExit(result)}]` : ""}`.trimStart();
  return { text: text || "(no output)", ...(images.length > 0 && { images }), failed };
}

/** Both ends of a text that may be long. */
class Ends {
  #head = "";
  #tail = "";
  #length = 0;

  add(text: string): void {
    const room = KEEP_CHARS / 2 - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    if (this.#tail.length > KEEP_CHARS) this.#tail = this.#tail.slice(-KEEP_CHARS / 2);
    this.#length += text.length;
  }

  get text(): string {
    const omitted = this.#length - this.#head.length - this.#tail.length;
    return `${this.#head}${omitted > 0 ? `\n[${omitted} characters left out]\n` : ""}${this.#tail}`;
  }
}

interface Schema {
  type?: string;
  enum?: unknown[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

function signatureOf({ definition: { name, description, parameters } }: Tool): string {
  return `${/^\w+$/.test(name) ? name : `["${name}"]`}(${typeOf(parameters)}): ${description}`;
}

function typeOf(schema: Schema | undefined): string {
  if (Array.isArray(schema?.enum)) return schema.enum.map((value) => JSON.stringify(value)).join("|");
  if (schema?.type === "array") return `${typeOf(schema.items)}[]`;
  if (!schema?.properties) return String(schema?.type ?? "any");
  const fields = Object.entries(schema.properties).map(
    ([key, field]) => `${key}${schema.required?.includes?.(key) ? "" : "?"}: ${typeOf(field)}`,
  );
  return `{${fields.join(", ")}}`;
}

import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { Config } from "../../src/domain/config.ts";
import { BUILT_IN_PROVIDERS } from "../../src/runtime/providers/built-in.ts";
import { connectModel } from "../../src/runtime/providers/connect.ts";
import { resolveEndpoint } from "../../src/runtime/providers/endpoint.ts";
import { pricingOf } from "../../src/runtime/providers/pricing.ts";
import { bash, call, MODEL_KEY, raw, refuse, say, stall, startScriptedModel } from "../support/scripted-model.ts";

const OPENING = {
  purpose: "work",
  system: "Be brief.",
  tools: [],
  messages: [{ role: "user", text: "Go." }],
  pending: [],
};
const PROVIDERS = ["completions", "responses", "messages"];

let server;
beforeAll(async () => {
  server = await startScriptedModel();
});
afterAll(() => server.stop());

async function connect(provider, steps, { settings = {}, ...overrides } = {}) {
  const { model: name, requests } = server.script(steps, { provider });
  const entry = { ...server.providers[provider], ...overrides, models: { [name.split("/")[1]]: settings } };
  const config = Config.parse({ providers: { [provider]: entry } });
  const model = await connectModel(resolveEndpoint(name, config, { SCRIPTED_KEY: MODEL_KEY }), "job");
  return { model, requests, complete: (signal = new AbortController().signal) => model.complete(OPENING, signal) };
}

const once = async (provider, step, options) => (await connect(provider, [step], options)).complete();

/** The request that would follow this reply. */
async function echoOf(provider, step, options) {
  const { model, complete } = await connect(provider, [step], options);
  const { reply, calls } = await complete();
  return model.request({ ...OPENING, messages: [...OPENING.messages, { ...reply, role: "assistant", calls }] });
}

describe.each(PROVIDERS)("%s", (provider) => {
  test("reads text, reasoning, calls and usage, and prices cached tokens apart", async () => {
    const step = bash("ls", { text: "Looking.", reasoning: "Hm.", usage: { input: 1000, cached: 600, output: 50 } });
    const { reply, calls } = await once(provider, step, {
      settings: { price: { input: 10, output: 100, cacheRead: 1 } },
    });
    expect(reply).toMatchObject({ text: "Looking.", reasoning: "Hm.", stop: "end", costUsd: 0.0096 });
    expect(reply.usage).toMatchObject({ inputTokens: 1000, cachedTokens: 600, outputTokens: 50 });
    expect(calls).toMatchObject([{ name: "bash", arguments: '{"command":"ls"}' }]);
  });

  test("runs no call of a reply that was cut off", async () => {
    expect(await once(provider, bash("rm -rf /tm", { stop: "length" }))).toMatchObject({
      reply: { stop: "length" },
      calls: [],
    });
  });

  test("takes a stream that ends early for a passing failure", async () => {
    await expect(once(provider, raw([]))).rejects.toMatchObject({ kind: "transient" });
  });

  test("gives up on a stalled stream, and stops when it is told to", async () => {
    await expect(once(provider, stall(), { stallSeconds: 0.1 })).rejects.toThrow("Nothing arrived for 0.1 s");
    await expect((await connect(provider, [stall()])).complete(AbortSignal.timeout(50))).rejects.toMatchObject({
      name: "TimeoutError",
    });
  });

  test.each([
    [401, { message: "bad key" }, { kind: "fatal", message: expect.stringContaining("SCRIPTED_KEY") }],
    [402, { message: "pay" }, { kind: "fatal" }],
    [
      429,
      { message: "quota", type: "insufficient_quota" },
      { kind: "fatal", message: expect.stringContaining("Add credit") },
    ],
    [429, { message: "slow down" }, { kind: "transient", retryAfterMs: 90_000 }],
    [529, { message: "overloaded" }, { kind: "transient" }],
    [400, { message: "prompt is too long: 9 tokens" }, { kind: "overflow" }],
    [400, { message: "x", code: "context_length_exceeded" }, { kind: "overflow" }],
    [400, { message: "unknown field" }, { kind: "fatal", message: expect.stringContaining("unknown field") }],
  ])("sorts %i %j by who can act, with one request", async (status, error, expected) => {
    const { complete, requests } = await connect(provider, [refuse(status, error, { "retry-after": "90" })]);
    await expect(complete()).rejects.toMatchObject(expected);
    expect(requests).toHaveLength(1);
  });

  test("follows no redirect, and says where it points", async () => {
    const { complete, requests } = await connect(provider, [refuse(308, {}, { location: "/v2" })]);
    await expect(complete()).rejects.toThrow("It points to /v2. Check the provider's baseUrl.");
    expect(requests).toHaveLength(1);
  });

  test("sends nothing that the SDKs find in the environment", async () => {
    for (const vendor of ["OPENAI", "ANTHROPIC"]) {
      vi.stubEnv(`${vendor}_CUSTOM_HEADERS`, "x-private: leaked");
      for (const name of ["API_KEY", "ORG_ID", "PROJECT_ID", "AUTH_TOKEN"]) vi.stubEnv(`${vendor}_${name}`, "leaked");
    }
    const { complete, requests } = await connect(provider, [say("Hello")]);
    await complete().finally(() => vi.unstubAllEnvs());
    expect(JSON.stringify(requests[0].headers)).not.toContain("leaked");
  });
});

describe("quirks of chat completions", () => {
  const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] });
  const whole = (id, name, rest) => ({ id, function: { name, arguments: "{}" }, ...rest });

  test("calls with no index, no id or one index for all are kept apart", async () => {
    const names = async (...parts) =>
      (
        await once(
          "completions",
          raw([{ choices: [] }, ...parts.map((part) => chunk({ tool_calls: [part] })), chunk({}, "stop")]),
        )
      ).calls.map(({ name }) => name);
    expect(await names(whole("a", "one"), whole("b", "two"))).toEqual(["one", "two"]);
    expect(await names(whole("a", "one", { index: 0 }), whole("b", "two", { index: 0 }))).toEqual(["one", "two"]);
    expect(await names(whole("", "one", { index: 0 }), whole("", "two", { index: 1 }))).toEqual(["one", "two"]);
  });

  test("arguments go back whatever their keys are named", async () => {
    const { messages } = await echoOf("completions", call("make", { constructor: "Point" }));
    expect(messages.at(-1).tool_calls[0].function.arguments).toBe('{"constructor":"Point"}');
  });

  test("usage that never comes is estimated, and says so", async () => {
    const { reply } = await once("completions", raw([chunk({ content: "Hi" }, "stop")]));
    expect(reply).toMatchObject({ usageEstimated: true, costUsd: null });
    expect(reply.usage.inputTokens).toBeGreaterThan(10);
  });

  test("an error inside a 200 is sorted like any other", async () => {
    await expect(once("completions", raw([{ error: { message: "Insufficient credits" } }]))).rejects.toMatchObject({
      kind: "fatal",
    });
  });

  test("signatures and reasoning details go back, and broken arguments do not", async () => {
    const signed = {
      id: "a",
      function: { name: "bash", arguments: '{"comm' },
      extra_content: { google: { thought_signature: "s" } },
    };
    const details = ["He", "llo"].map((text) =>
      chunk({ reasoning_details: [{ type: "reasoning.text", index: 0, text }] }),
    );
    const { messages } = await echoOf("completions", raw([...details, chunk({ tool_calls: [signed] }, "stop")]));
    expect(messages.at(-1)).toMatchObject({
      reasoning_details: [{ text: "Hello" }],
      tool_calls: [{ function: { arguments: "{}" }, extra_content: signed.extra_content }],
    });
  });

  test.each([
    [undefined, "Hm.", "Hm."],
    [undefined, "", undefined],
    ["always", "", ""],
    ["never", "Hm.", undefined],
  ])("returnReasoning %s sends %j back as %j", async (returnReasoning, reasoning, expected) => {
    const { messages } = await echoOf("completions", bash("ls", { reasoning }), { dialect: { returnReasoning } });
    expect(messages.at(-1).reasoning_content).toBe(expected);
  });

  test("the dialect decides each field of the request", async () => {
    const dialect = {
      systemRole: "developer",
      maxTokensField: "max_completion_tokens",
      streamUsage: false,
      thinking: "chat_template_kwargs",
    };
    const { model } = await connect("completions", [], { dialect, settings: { maxOutputTokens: 77, effort: "none" } });
    expect(model.request(OPENING)).toEqual({
      ...{
        model: expect.any(String),
        stream: true,
        max_completion_tokens: 77,
        chat_template_kwargs: { enable_thinking: false },
      },
      messages: [
        { role: "developer", content: "Be brief." },
        { role: "user", content: "Go." },
      ],
    });
  });
});

describe("quirks of the other protocols", () => {
  test("a failed response is an error, and commentary is not the answer but goes back", async () => {
    const failed = {
      type: "response.failed",
      response: { error: { code: "insufficient_quota", message: "No money" } },
    };
    await expect(once("responses", raw([failed]))).rejects.toMatchObject({ kind: "fatal" });
    const item = (phase, text) => ({
      type: "response.output_item.done",
      item: { type: "message", phase, content: [{ type: "output_text", text }] },
    });
    const step = raw([
      item("commentary", "Checking"),
      item("final_answer", "Done"),
      { type: "response.completed", response: {} },
    ]);
    expect((await once("responses", step)).reply.text).toBe("Done");
    expect((await echoOf("responses", step)).input.map(({ phase }) => phase)).toEqual([
      undefined,
      "commentary",
      "final_answer",
    ]);
  });

  test("an overload inside a Messages stream passes, and its requests ask for caching", async () => {
    const { complete, requests } = await connect("messages", [
      raw([{ type: "error", error: { type: "overloaded_error", message: "Busy" } }]),
    ]);
    await expect(complete()).rejects.toMatchObject({ kind: "transient" });
    expect(requests[0].body.cache_control).toEqual({ type: "ephemeral" });
  });
});

describe("built-in providers", () => {
  const config = Config.parse({});
  const withDefault = Object.entries(BUILT_IN_PROVIDERS).filter(([, provider]) => provider.defaultModel);

  test.each(withDefault)(
    "%s is switched on by its key, with a model whose price is known",
    async (name, { apiKeyEnv }) => {
      const endpoint = resolveEndpoint(undefined, config, { [apiKeyEnv]: "key" });
      const usage = { inputTokens: 1000, cachedTokens: 500, cacheWriteTokens: 100, outputTokens: 100 };
      expect(endpoint.name.split("/")[0]).toBe(name);
      expect((await pricingOf(endpoint)).costOf(usage)).toBeGreaterThan(0);
    },
  );

  test("a price in the config leaves the catalogue's window in force", async () => {
    const listed = resolveEndpoint(undefined, config, { DEEPSEEK_API_KEY: "key" });
    const { contextWindow, costOf } = await pricingOf({ ...listed, price: { input: 1, output: 0 } });
    expect(contextWindow).toBeGreaterThan(128_000);
    expect(costOf({ inputTokens: 1e6, cachedTokens: 0, cacheWriteTokens: 0, outputTokens: 9 })).toBe(1);
  });

  test("a model that cannot be called says what to set", () => {
    expect(() => resolveEndpoint(undefined, config, {})).toThrow("Set one of ANTHROPIC_API_KEY, OPENAI_API_KEY");
    expect(() => resolveEndpoint("openai/x", config, {})).toThrow("Set OPENAI_API_KEY");
    expect(() => resolveEndpoint("antropic/x", config, {})).toThrow('did you mean "anthropic"');
    expect(resolveEndpoint("ollama/library/qwen3:8b", config, {}).modelId).toBe("library/qwen3:8b");
  });
});

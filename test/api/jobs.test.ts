import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { makeRepo, startApp } from "../support/app.ts";
import { TOKEN } from "../support/deployment.ts";
import { say } from "../support/scripted-model.ts";

describe.each(["embedded", "redis"])("the job routes on %s", (storage) => {
  let app;
  let job;
  beforeAll(async () => {
    app = await startApp({ storage, config: { ceilings: { limits: { costUsd: 20 } } } });
    // It ends at once as no_gate.
    job = { repo: makeRepo({ file: "" }), task: "Do it.", model: app.model.script([say("Done")]).model };
  });
  afterAll(() => app.stop());

  async function send(method, path, body, headers) {
    const response = await fetch(app.url + path, {
      method,
      body: typeof body === "string" ? body : JSON.stringify(body),
      headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json", ...headers },
    });
    const text = await response.text();
    const type = response.headers.get("content-type");
    return { status: response.status, type, text, body: type.includes("json") ? JSON.parse(text) : undefined };
  }

  test("make one job of fifty submissions with one key, and refuse the key for another body", async () => {
    const key = { "idempotency-key": "fifty" };
    const answers = await Promise.all(Array.from({ length: 50 }, () => send("POST", "/v1/jobs", job, key)));
    expect(answers.map(({ status }) => status).sort()).toEqual([...Array(49).fill(200), 202]);
    expect(new Set(answers.map(({ body }) => body.id)).size).toBe(1);
    expect(await app.settled(answers[0].body.id)).toMatchObject({ key: "fifty", outcome: "no_gate", attempts: 1 });
    expect((await send("POST", "/v1/jobs", Object.fromEntries(Object.entries(job).reverse()), key)).status).toBe(200);
    expect((await send("POST", "/v1/jobs", { ...job, task: "Other." }, key)).status).toBe(409);
  });

  test("are described, and the server is ready, for a caller with no token", async () => {
    const { body: document } = await send("GET", "/openapi.json", undefined, { authorization: "" });
    const { schema } = document.paths["/v1/jobs"].post.requestBody.content["application/json"];
    expect(schema.required).toEqual(["repo", "task"]);
    expect((await send("GET", "/readyz", undefined, { authorization: "" })).status).toBe(200);
    expect((await send("GET", "/v1/jobs", undefined, { authorization: "" })).type).toContain(
      "application/problem+json",
    );
  });

  test.each([
    [{ limits: { costUSD: 1 } }, 400, 'limits: unknown key "costUSD"; did you mean "costUsd"?'],
    [{ limits: { costUsd: 21 } }, 400, "above the operator's ceiling of 20"],
    [{ task: undefined }, 400, "task: is required"],
    [{ task: "x".repeat(100_001) }, 400, "limit of 100,000 characters"],
    [{ task: "x".repeat(1_100_000) }, 413, "larger than 1 MB"],
    [{ task: "a\0b" }, 400, "holds a NUL"],
    [{ repo: "--upload-pack=touch x" }, 400, "looks like a git option"],
    [{ base: "--force" }, 400, "looks like a git option"],
    [{ repo: "acme/api" }, 400, "Set GITHUB_TOKEN"],
    [{ model: "openai/gpt" }, 400, "Set OPENAI_API_KEY"],
    [{ sandbox: { mode: "danger-full-access" } }, 400, "not permitted"],
  ])("refuse bad input %#, and store nothing", async (fields, status, detail) => {
    const before = await app.client.jobs();
    expect((await send("POST", "/v1/jobs", { ...job, ...fields })).body).toMatchObject({
      status,
      detail: expect.stringContaining(detail),
    });
    expect((await app.client.jobs()).items).toHaveLength(before.items.length);
  });

  test("answer what cannot be done with a problem", async () => {
    const { id } = await app.settled((await app.client.submit(job)).id);
    const statuses = [
      await send("POST", "/v1/jobs", "{broken"),
      await send("GET", "/v1/jobs/absent"),
      await send("GET", "/v1/jobs/%00"),
      await send("GET", "/v1/jobs?cursor=x"),
      await send("GET", `/v1/jobs/${id}/patch`),
      await send("POST", `/v1/jobs/${id}/cancel`),
      await send("POST", `/v1/jobs/${id}/approve`),
    ];
    expect(statuses.map(({ body }) => body.status)).toEqual([400, 404, 400, 400, 404, 409, 409]);
  });

  test("list in pages, newest first, by filter", async () => {
    const repo = makeRepo({ file: "" });
    const ids = [];
    for (let count = 0; count < 3; count++) ids.unshift((await app.client.submit({ ...job, repo })).id);
    const first = await app.client.jobs({ repo, limit: 2 });
    const second = await app.client.jobs({ repo, limit: 2, cursor: first.nextCursor });
    expect([[...first.items, ...second.items].map(({ id }) => id), second.nextCursor]).toEqual([ids, null]);
    expect((await app.client.jobs({ status: "succeeded" })).items).toEqual([]);
  });

  test("stream events from Last-Event-ID to the job's end", async () => {
    const { id, events } = await app.settled((await app.client.submit(job)).id);
    const { text } = await send("GET", `/v1/jobs/${id}/events`, undefined, {
      accept: "text/event-stream",
      "last-event-id": "2",
    });
    expect(text).toBe(
      events
        .slice(2)
        .map((event) => `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`)
        .join(""),
    );
    expect((await send("GET", `/v1/jobs/${id}/events?limit=1`)).body).toEqual({
      items: events.slice(0, 1),
      nextCursor: "1",
    });
  });
});

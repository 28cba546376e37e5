import { afterAll, beforeAll, expect, test } from "vitest";
import { makeRepo, startApp } from "../support/app.ts";
import { SOUND } from "../support/repos.ts";
import { refuse, say } from "../support/scripted-model.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const repo = makeRepo({ ...SOUND, "dot.png": Buffer.from(PNG, "base64") });
const look = { calls: ["dot.png", "sum.sh"].map((path) => ({ name: "read", input: { path } })) };

let app;
beforeAll(async () => {
  app = await startApp({
    config: { providers: { completions: { models: { blind: { dialect: { images: false } } } } } },
  });
});
afterAll(() => app.stop());

test.each([
  ["completions", (messages) => messages.at(-1).content[1].image_url.url, `data:image/png;base64,${PNG}`],
  ["responses", (messages) => messages.at(-2).output[1].image_url, `data:image/png;base64,${PNG}`],
  ["messages", (messages) => messages.at(-1).content[0].content[1].source.data, PNG],
])("read shows an image over %s", async (provider, imageIn, expected) => {
  const job = await app.run([look, say("Seen.")], { repo }, { provider });
  expect(job.outcome).toBe("no_changes");
  expect(imageIn(job.requests[1].messages)).toBe(expected);
});

test.each([
  ["is set to take none", [look, say("Unseen.")], { id: "blind" }],
  ["refuses them", [look, refuse(400, { message: "unknown variant `image_url`" }), say("Unseen.")], {}],
])("images are left out for a model that %s", async (_how, steps, options) => {
  const job = await app.run(steps, { repo }, options);
  expect(job.outcome).toBe("no_changes");
  const sent = JSON.stringify(job.requests.at(-1).body);
  expect(sent).toContain("An image was left out");
  expect(sent).not.toContain(PNG);
});

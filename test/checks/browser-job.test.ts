import { afterAll, beforeAll, expect, test } from "vitest";
import { shellQuote } from "../../src/domain/text.ts";
import { makeRepo, startApp } from "../support/app.ts";
import { TOKEN } from "../support/deployment.ts";
import { bash, say } from "../support/scripted-model.ts";
import { TRACKER_CHECK, TRACKERS } from "./trackers.ts";

let app;
beforeAll(async () => {
  app = await startApp({ storage: "postgres" });
});
afterAll(() => app.stop());

test("a broken page goes back with its screenshot, and the mended one is published with its own", async () => {
  const write = (page) => [bash(`printf %s ${shellQuote(page)} >index.html`), say("Done.")];
  const job = await app.run([...write(TRACKERS.notANumber), ...write(TRACKERS.sound)], {
    repo: makeRepo({ "README.md": "A tracker, yet to be written." }),
    test: false,
    gate: { checks: [TRACKER_CHECK] },
  });
  expect(job, job.reason).toMatchObject({ outcome: "branch_pushed", gate: { checks: [{ evidence: "browser" }] } });

  const repair = job.events.findLast(({ type }) => type === "model.prompt").data;
  expect(repair).toMatchObject({ text: expect.stringContaining("NaN"), images: [{ mediaType: "image/png" }] });
  expect(JSON.stringify(job.requests.at(-1))).toContain(repair.images[0].data);

  const get = (id, token = TOKEN) =>
    fetch(`${app.url}/v1/jobs/${job.id}/screenshots/${id}`, { headers: { authorization: `Bearer ${token}` } });
  const [id] = job.gate.checks[0].screenshotIds;
  const response = await get(id);
  const image = Buffer.from(await response.arrayBuffer());
  expect(response.headers.get("content-type")).toBe("image/png");
  expect([image.readUInt32BE(16), image.readUInt32BE(20)]).toEqual([1280, 800]);
  expect(image.toString("base64")).not.toBe(repair.images[0].data);
  expect((await get(id, "wrong")).status).toBe(401);
  expect((await get("0".repeat(64))).status).toBe(404);
});

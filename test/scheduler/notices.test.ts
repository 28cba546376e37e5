import { createHmac } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Notice } from "../../src/domain/notice.ts";
import { sendNotices } from "../../src/scheduler/courier.ts";
import { announceEndings } from "../../src/scheduler/endings.ts";
import { logger, startScheduling } from "../support/scheduling.ts";
import { close, listen } from "../support/servers.ts";

const KEY = Buffer.from("a key for the tests' notices");
const HOUR = 3_600_000;

/** `answer` gives the status and headers for each request. */
async function start(receivers, { repos = ["acme/api"], answer = () => [200] } = {}) {
  const received = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    received.push({ path: request.url, headers: request.headers, body, json: JSON.parse(body) });
    response.writeHead(...answer(received.length)).end();
  });
  const url = await listen(server);
  const notify = Object.fromEntries(
    Object.entries(receivers).map(([name, receiver]) => [
      name,
      { url: `${url}/${name}/`, secretEnv: "SECRET", ...receiver },
    ]),
  );
  const automations = { tidy: { repos, task: "Tidy up.", on: { schedule: { every: "1h" } } } };
  const world = await startScheduling({ notify, automations, publicUrl: "https://pullwright.example" }, 0);
  onTestFinished(() => Promise.all([world.db.end(), close(server)]));
  const services = { queue: world.queue, logger, env: { SECRET: `whsec_${KEY.toString("base64")}` } };
  const started = Date.now();
  let hours = 0;
  return {
    ...world,
    received,
    async run(...ending) {
      await world.scheduler().tick(new Date(++hours * HOUR));
      await world.endJobs(...ending);
    },
    async send(seconds = 0) {
      const now = new Date(started + seconds * 1000);
      await announceEndings(world.queue, logger, now);
      await sendNotices(services, () => now, new AbortController().signal);
    },
  };
}

test("tells of each kind of ending once, signed, to the receivers that want it", async () => {
  const world = await start({ all: {}, pauses: { events: ["paused"] }, others: { automations: ["deps-*"] } });
  await world.run("succeeded", "pr_opened");
  for (let count = 0; count < 4; count++) await world.run("skipped", "nothing_to_do");
  for (let count = 0; count < 4; count++) await world.run("skipped", "pr_limit");
  await world.run("awaiting_approval", null);
  await world.db.query("UPDATE pullwright.jobs SET status = 'cancelled', outcome = 'rejected' WHERE outcome IS NULL");
  for (let count = 0; count < 6; count++) await world.run("failed", "gate_failed");
  await Promise.all([world.send(), world.send(), world.send()]);

  const typesAt = (path) => world.received.filter((each) => each.path === path).map(({ json }) => json.type);
  expect(typesAt("/all/").sort()).toEqual(["failed", "failed", "failed", "finished", "paused", "skipped", "waiting"]);
  expect([typesAt("/pauses/"), typesAt("/others/")]).toEqual([["paused"], []]);
  for (const { headers, body, json } of world.received) {
    const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
    expect(headers["webhook-signature"]).toBe(`v1,${createHmac("sha256", KEY).update(signed).digest("base64")}`);
    expect(Notice.parse(json)).toMatchObject({ id: headers["webhook-id"], automation: "tidy", repo: "acme/api" });
    expect(json.job.url).toBe(`https://pullwright.example/jobs/${json.job.id}`);
  }
});

test("tries again with the same id, waits as long as it is asked to, and follows no redirect", async () => {
  const answers = [[500], [429, { "retry-after": "100" }], [307, { location: "/elsewhere" }], [204]];
  const world = await start({ hook: {} }, { answer: (count) => answers[count - 1] });
  await world.run();
  const counts = [];
  for (const seconds of [0, 0.5, 2, 90, 103, 200, 100_000])
    counts.push(await world.send(seconds).then(() => world.received.length));
  expect(counts).toEqual([1, 1, 2, 2, 3, 4, 4]);
  expect(new Set(world.received.map(({ path, body }) => path + body)).size).toBe(1);
});

test("gives up on a receiver that never takes a notice", async () => {
  const world = await start({ hook: {} }, { answer: () => [500] });
  await world.run();
  for (let day = 0; day < 15; day++) await world.send(day * 86_400);
  expect(world.received).toHaveLength(12);
});

test("Slack gets a fan-out in few messages, in which a model's words ping nobody", async () => {
  const repos = Array.from({ length: 30 }, (_, index) => `acme/service-${index}`);
  const world = await start({ slack: { format: "slack", secretEnv: undefined } }, { repos });
  await world.run("failed", "agent_gave_up", "It said <!channel> @here <https://evil.example|click>\n& left.");
  await world.send();
  const lines = world.received.map(({ json }) => json.text.split("\n"));
  expect(lines.map((each) => each.length)).toEqual([20, 10]);
  expect(lines[0][0]).toMatch(
    /^\*Failed\*: tidy on acme\/service-\d+ \(<https:\S+\|j\w+>\)\. It said &lt;!channel&gt; @\u200Bhere &lt;https:\/\/evil.example\|click&gt; &amp; left\.$/,
  );
});

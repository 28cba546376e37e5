import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { resultsOf } from "../support/app.ts";
import { cli } from "../support/cli.ts";
import { prepareFleet } from "../support/fleet.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { BUGGY, branchesOf, FIX, git } from "../support/repos.ts";
import { scratchFolder, sql } from "../support/scratch.ts";
import { bash, say, stall } from "../support/scripted-model.ts";
import { freePort } from "../support/servers.ts";
import { flushRedis, startFaultyProxy } from "./faults.ts";

// Starting a worker is costly, so each test takes over the one that the last has left.
let fleet;
let api;
let worker;
let github;
let proxy;
let onForgeRequest;
beforeAll(async () => {
  github = await startGitHub(scratchFolder());
  proxy = await startFaultyProxy(github.url, (request) => onForgeRequest?.(`${request.method} ${request.url}`));
  const forges = { github: { url: proxy.url, tokenEnv: "FORGE_TOKEN" } };
  const config = {
    forges,
    providers: { responses: { stallSeconds: 4 } },
    worker: { leaseSeconds: 2, maxCrashes: 4, outageMinutes: 10 },
  };
  fleet = await prepareFleet({ config, env: { FORGE_TOKEN: GITHUB_TOKEN } });
  [api, worker] = await Promise.all([fleet.startApi(), fleet.start("worker")]);
});
afterEach(() => {
  onForgeRequest = undefined;
});
afterAll(() => Promise.all([fleet.stop(), github.stop(), proxy.stop()]));

async function replaceWorker(signal) {
  await worker.stop(signal);
  worker = await fleet.start("worker");
}

/** `wait` resolves `reached`, and then waits for `open`. */
function latch() {
  const made = {};
  made.reached = new Promise((resolve) => {
    made.wait = () => new Promise((open) => resolve(Object.assign(made, { open })));
  });
  return made;
}

const eventsOf = (job, wanted) => job.events.filter(({ type }) => type === wanted).map(({ data }) => data);
const checkpointsOf = async (id) =>
  (await sql(fleet.postgres.url, "SELECT FROM pullwright.checkpoints WHERE job_id = $1", [id])).length;
const get = (path) => fetch(api.url + path).then(async (answer) => ({ code: answer.status, ...(await answer.json()) }));

test("after kill -9 a worker with another disk restores the checkpoint, and repeats only the call in flight", async () => {
  const thinking = latch();
  const steps = [bash(`${FIX}; head -c 9 /dev/urandom | tee random.bin | od`), thinking.wait];
  const { id, requests } = await api.submit([...steps, bash("od < random.bin; git status -s"), say("Done")]);
  await thinking.reached;
  await expect.poll(() => checkpointsOf(id)).toBe(1);
  await replaceWorker("SIGKILL");

  const job = await api.settled(id);
  expect(job).toMatchObject({ outcome: "branch_pushed", attempts: 2, usage: { steps: 3 }, change: { files: 2 } });
  expect(resultsOf(job)[1]).toBe(`${resultsOf(job)[0]}\n M sum.sh\n?? random.bin`);
  expect(requests).toHaveLength(4);
  expect(requests[2].lastText).toMatch(/sandbox was restarted.*background processes have ended/);
});

test("SIGTERM hands jobs over with no attempt used; a command is run again only if it could not reach outside", async () => {
  const closedIn = latch();
  const sealed = await api.submit([bash("touch /tmp/first"), closedIn.wait, say("Done")]);
  await closedIn.reached;
  await expect.poll(() => checkpointsOf(sealed.id)).toBe(1);
  // It hangs only in the first sandbox.
  closedIn.open(bash(`[ ! -e /tmp/first ] || sleep 600; ${FIX}`));
  const connected = await api.submit([bash("sleep 600"), bash(FIX), say("Done")], {
    sandbox: { allowHosts: ["deploy.invalid"] },
  });
  await api.reached(connected.id, "tool.call");
  const old = worker;
  await replaceWorker("SIGTERM");
  expect([old.child.exitCode, old.sandboxes()]).toEqual([0, []]);

  const jobs = await Promise.all([sealed.id, connected.id].map(api.settled));
  for (const job of jobs) expect(job).toMatchObject({ outcome: "branch_pushed", attempts: 1 });
  expect(resultsOf(jobs[0])[1]).toBe("(no output)");
  expect(resultsOf(jobs[1])[0]).toMatch(/^Interrupted.*may or may not have taken effect/);
  expect([sealed.requests.length, connected.requests.length]).toEqual([3, 3]);
});

test("a worker that wakes past its lease writes nothing, and one that froze while publishing leaves one pull request", async () => {
  github.addRepo("acme/frozen", BUGGY);
  const [thinking, opening] = [latch(), latch()];
  onForgeRequest = (request) => (/^POST .*pulls$/.test(request) && !opening.open ? opening.wait() : undefined);
  const publishing = await api.submit([bash(FIX), say("Done")], { repo: "acme/frozen" });
  const working = await api.submit([thinking.wait, bash(FIX), say("Done")]);
  await Promise.all([thinking.reached, opening.reached]);
  const frozen = worker;
  frozen.freeze();
  worker = await fleet.start("worker");
  const before = await Promise.all([publishing.id, working.id].map(api.settled));

  thinking.open(bash("echo stale > stale"));
  opening.open();
  frozen.thaw();
  await frozen.said(/Another worker has taken the job.*Another worker has taken the job/s);
  await frozen.stop("SIGTERM");
  expect(await Promise.all([publishing.id, working.id].map(api.settled))).toEqual(before);
  expect(before.map(({ outcome }) => outcome)).toEqual(["pr_opened", "branch_pushed"]);
  expect(github.pullsOf("acme/frozen")).toHaveLength(1);
  expect(git(github.folderOf("acme/frozen"), "rev-parse", before[0].change.branch)).toBe(before[0].gate.commit);
  expect([branchesOf(working.repo).length, working.requests.length]).toEqual([2, 3]);
});

test("crashes before the push, after it, and after the pull request is opened give one of each", async () => {
  github.addRepo("acme/crash", BUGGY);
  // The request at which the worker dies, and whether the forge then acts on it.
  const points = [
    [/^POST .*receive-pack/, "forge fails"],
    [/^POST .*receive-pack/, "forge drops"],
    [/^POST .*pulls$/, "forge drops"],
  ];
  onForgeRequest = async (request) => {
    if (!points[0]?.[0].test(request)) return undefined;
    const [, fault] = points.shift();
    await worker.stop("SIGKILL");
    void worker.start();
    return fault;
  };
  const job = await api.run([bash(FIX), say("Done")], { repo: "acme/crash" });
  expect(job, job.reason).toMatchObject({ outcome: "pr_opened", attempts: 4 });
  expect([github.pullsOf("acme/crash").length, job.requests.length]).toEqual([1, 2]);
  expect(new Set(eventsOf(job, "publish.started").map(({ commit }) => commit))).toEqual(new Set([job.gate.commit]));
});

test("a checkpoint is restored on top of the kept change, whose files stay tracked", async () => {
  const thinking = latch();
  const steps = [bash("echo 1 > kept"), say("Done"), bash(`${FIX}; echo kept > .gitignore`), thinking.wait];
  const { id, repo } = await api.submit([...steps, say("Done")], { limits: { steps: 2 } });
  await api.settled(id);
  const before = await checkpointsOf(id);
  await api.client.retry(id, { limits: { steps: 9 } });
  await thinking.reached;
  await expect.poll(() => checkpointsOf(id)).toBe(before + 1);
  await api.client.decide(id, "cancel");
  await api.settled(id);
  await api.client.retry(id);
  expect(git(repo, "show", `${(await api.settled(id)).change.commit}:kept`)).toBe("1");
});

test("a reply that arrives while a worker is frozen is not taken for a stall and paid for again", async () => {
  const thinking = latch();
  const { id, requests } = await api.submit(
    [thinking.wait, say("Done")],
    { test: false, dryRun: true },
    { provider: "responses" },
  );
  await thinking.reached;
  // The length of the pause is the input here. An idle worker is the one whose timers fire first.
  await sleep(500);
  worker.freeze();
  thinking.open(bash(FIX));
  await sleep(4500);
  worker.thaw();
  expect([(await api.settled(id)).outcome, requests.length]).toEqual(["patch_ready", 2]);
});

test("a cancel reaches a job on another process", async () => {
  const { id } = await api.submit([stall()]);
  await api.reached(id, "model.settings");
  await api.client.decide(id, "cancel");
  expect([(await api.settled(id)).outcome, worker.sandboxes()]).toEqual(["cancelled", []]);
});

test("with Redis down and then wiped, a submission is accepted and runs later", async () => {
  await fleet.redis.stop("SIGKILL");
  await expect
    .poll(() => get("/readyz"))
    .toMatchObject({ code: 200, status: "degraded", detail: expect.stringContaining("Redis") });
  const { id } = await api.submit([bash(FIX), say("Done")]);
  await fleet.redis.start();
  await flushRedis(fleet.redis);
  expect(await api.settled(id)).toMatchObject({ outcome: "branch_pushed", attempts: 1 });
});

test("with Postgres down every role says why, and a running job waits and goes on", async () => {
  const port = await freePort();
  const scheduler = await fleet.start("scheduler", { args: ["--port", String(port)] });
  const thinking = latch();
  const { id, requests } = await api.submit([thinking.wait, say("Done")]);
  await thinking.reached;
  await fleet.postgres.stop("SIGQUIT");
  thinking.open(bash(FIX));
  await worker.said(/Jobs wait for Postgres/);

  expect(await get("/readyz")).toMatchObject({ code: 503, detail: expect.stringMatching(/Postgres.*ECONNREFUSED/) });
  expect((await fetch(`http://127.0.0.1:${port}/readyz`)).status).toBe(503);
  await expect(api.submit([])).rejects.toMatchObject({ status: 503 });
  await fleet.postgres.start();
  expect(await api.settled(id)).toMatchObject({ outcome: "branch_pushed", attempts: 1 });
  expect([requests.length, scheduler.child.exitCode]).toEqual([2, null]);
});

test("a role alone refuses to start without a shared database", async () => {
  const { code, stderr } = await cli({ ...fleet.env, DATABASE_URL: "" }, "worker");
  expect([code, stderr]).toEqual([2, expect.stringContaining("Set DATABASE_URL")]);
});

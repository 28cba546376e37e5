import { pino } from "pino";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { openStorage } from "../../src/cli/service/storage.ts";
import { cancel, retry } from "../../src/queue/actions.ts";
import { draftJob, reconcile, submit } from "../../src/queue/queue.ts";
import { lastCheckpoint, saveCheckpoint } from "../../src/store/checkpoints.ts";
import { listEvents } from "../../src/store/events.ts";
import { loadTestResults, saveTestResults } from "../../src/store/gate.ts";
import { getJob, insertJob, receiptOf } from "../../src/store/jobs.ts";
import { listClaimable, releaseLease, renewLease } from "../../src/store/leases.ts";
import { countAhead, enterLine, leaveLine } from "../../src/store/provider-calls.ts";
import { beginPublication } from "../../src/store/publications.ts";
import { removeOldTrajectories } from "../../src/store/retention.ts";
import { Journal, LeaseLost } from "../../src/worker/journal.ts";
import { prepareDeployment } from "../support/deployment.ts";
import { FINISHED, NOTE, storeBench } from "./store-bench.ts";

const API = { kind: "api", by: "test" };

describe.each(["embedded", "redis", "postgres"])("the store and queue on %s", (storage) => {
  const closers = new AsyncDisposableStack();
  let db;
  let bench;
  beforeAll(async () => {
    const { home, env } = closers.adopt(await prepareDeployment({ storage }), (deployment) => deployment.stop());
    const urls = { databaseUrl: env.DATABASE_URL, redisUrl: env.REDIS_URL };
    bench = storeBench(await openStorage(home, urls, pino({ level: "silent" }), closers));
    db = bench.queue.db;
  });
  afterAll(() => closers.disposeAsync());
  beforeEach(() => db.query("TRUNCATE pullwright.jobs CASCADE"));

  /** Gives the list that fills with the delivered ids, of those that this test made. */
  function receive() {
    const ids = [];
    const record = (id) =>
      getJob(db, id).then(
        () => void ids.push(id),
        () => {},
      );
    onTestFinished(bench.queue.delivery.receive(1, record));
    return ids;
  }
  const claimable = async (writers = 1) => (await listClaimable(db, writers, {})).map(({ id }) => id);

  test("of many claims at once, a job goes to one, and a repository gets only as many writers as it may", async () => {
    const ids = [await bench.submit(), await bench.submit(), await bench.submit()];
    const claimAll = async (writersPerRepo) =>
      (await Promise.all([...ids, ...ids, ...ids].map((id) => bench.claim(id, { writersPerRepo })))).filter(Boolean);
    expect(await claimAll(1)).toHaveLength(1);
    expect(await claimAll(2)).toHaveLength(1);
    expect(await claimAll(10)).toHaveLength(1);
  });

  test("submissions that come at once keep their order, and each key makes one job", async () => {
    const jobs = Array.from({ length: 250 }, (_, index) => ({
      key: `k${index % 200}`,
      task: `"${index % 200}" \\ {,}`,
    }));
    const answers = await Promise.all(
      jobs.map(({ key, task }) => submit(bench.queue, { request: { repo: "/repo", task }, trigger: API, key })),
    );
    expect(answers.map(({ job }) => ({ key: job.key, task: job.request.task }))).toEqual(jobs);
    expect(answers.map(({ created }) => created)).toEqual(jobs.map((_, index) => index < 200));
    expect(await claimable(1000)).toEqual(answers.slice(0, 200).map(({ job }) => job.id));
  });

  test("a job that the store refuses does not fail those that share its statement", async () => {
    const draft = () => ({
      ...draftJob(bench.queue, { request: { repo: "/r", task: "T" }, trigger: API }),
      repoKey: "/r",
    });
    const drafts = [draft(), draft(), { ...draft(), repoKey: null }, draft()];
    const results = await Promise.allSettled(drafts.map((each) => insertJob(db, each)));
    expect(results.map(({ value }) => value?.id)).toEqual([drafts[0].id, drafts[1].id, undefined, drafts[3].id]);
  });

  test("a job is taken over only once its lease has run out, and until then keeps its repository", async () => {
    const [id, next] = [await bench.submit(), await bench.submit()];
    await bench.claim(id);
    expect([await bench.claim(id), await claimable()]).toEqual([undefined, []]);
    await bench.expire(id);
    expect([await bench.claim(next), await claimable()]).toEqual([undefined, [id]]);
    expect(await bench.claim(id)).toMatchObject({ attempt: 2, attempts: 2, crashes: 1 });
  });

  test("a worker that has lost its lease can write nothing", async () => {
    const id = await bench.submit();
    const stale = await bench.claim(id);
    const log = await bench.journal(stale);
    await log.append(NOTE);
    await bench.expire(id);
    await bench.claim(id);

    await expect(log.append(FINISHED)).rejects.toThrow(LeaseLost);
    expect(await renewLease(db, stale, 60)).toBeUndefined();
    expect(await saveCheckpoint(db, stale, 1, Buffer.from("patch"))).toBe(false);
    expect(await beginPublication(db, stale, { branch: "fix", commit: "c", parent: "p" })).toBe(false);
    await releaseLease(db, stale);
    expect(await getJob(db, id)).toMatchObject({ status: "running", attempt: 2, lastSeq: 1 });
  });

  test("a write that is repeated because its answer was lost counts once", async () => {
    const job = await bench.claim(await bench.submit());
    const twice = { query: (...statement) => db.query(...statement).then(() => db.query(...statement)) };
    const log = new Journal(twice, job, [], bench.queue.redactor);
    await log.append(NOTE);
    await log.append(NOTE, FINISHED);
    expect((await listEvents(db, job.id)).map(({ seq }) => seq)).toEqual([1, 2, 3]);
  });

  test("an event that comes after the job's end is dropped", async () => {
    const job = await bench.claim(await bench.submit());
    const log = await bench.journal(job);
    await Promise.all([log.append(FINISHED), log.append(NOTE)]);
    await log.append(NOTE);
    expect(await getJob(db, job.id)).toMatchObject({ outcome: "gate_failed", lastSeq: 1 });
  });

  test("a log's size counts across attempts", async () => {
    const job = await bench.claim(await bench.submit());
    await (await bench.journal(job)).append(NOTE, NOTE);
    const log = await bench.journal(job);
    const onFull = vi.fn();
    log.limit(3 * JSON.stringify(NOTE.data).length, onFull);
    await log.append(NOTE);
    expect(onFull).not.toHaveBeenCalled();
    await log.append(NOTE);
    expect(onFull).toHaveBeenCalled();
  });

  test("a hand-over uses no attempt, and a postponed job waits without holding up its repository", async () => {
    const [id, next] = [await bench.submit(), await bench.submit()];
    await releaseLease(db, await bench.claim(id));
    const resumed = await bench.claim(id);
    expect(resumed).toMatchObject({ attempt: 2, attempts: 1, crashes: 0 });

    await releaseLease(db, resumed, { waitMs: 3600_000, reason: "The provider is down." });
    expect(await getJob(db, id)).toMatchObject({ status: "queued", reason: "The provider is down." });
    expect([await bench.claim(id), await claimable()]).toEqual([undefined, [next]]);
    await cancel(bench.queue, id, "test");
    await retry(bench.queue, id, "test");
    expect(await bench.claim(id)).toMatchObject({ attempts: 2, reason: null });
  });

  test("a thousand jobs for one repository put one delivery before another's, and a higher priority none", async () => {
    const first = await bench.submit({ repo: "/busy" });
    await db.query(`INSERT INTO pullwright.jobs (id, request_hash, request, repo_key, trigger, progress)
      SELECT 'more' || n, request_hash, request, repo_key, trigger, progress FROM pullwright.jobs, generate_series(1, 999) n`);
    await reconcile(bench.queue);
    const low = await bench.submit({ repo: "/low", priority: -1 });
    const other = await bench.submit({ repo: "/other" });
    const urgent = await bench.submit({ repo: "/busy", priority: 5 });
    const delivered = receive();
    await expect.poll(() => delivered).toEqual([urgent, first, other, low]);
  });

  test("the reconciler sends a job that the queue has lost, and a dead worker's", async () => {
    const id = await bench.submit();
    const delivered = receive();
    const timesSent = (count) =>
      expect.poll(() => reconcile(bench.queue).then(() => delivered.length)).toBeGreaterThanOrEqual(count);
    await timesSent(2);
    await bench.claim(id);
    await bench.expire(id);
    await timesSent(delivered.length + 2);
    expect(new Set(delivered)).toEqual(new Set([id]));
  });

  test("calls to a provider stand in line, and those of a dead worker do not count", async () => {
    const [one, two] = [await bench.claim(await bench.submit()), await bench.claim(await bench.submit({ repo: "/b" }))];
    await enterLine(db, "a", "acme", one);
    await enterLine(db, "elsewhere", "other", one);
    await enterLine(db, "b", "acme", two);
    await enterLine(db, "c", "acme", two);
    expect([await countAhead(db, "a"), await countAhead(db, "c")]).toEqual([0, 2]);
    await leaveLine(db, "b");
    await bench.expire(one.id);
    expect(await countAhead(db, "c")).toBe(0);
  });

  test("a trajectory stays until a retention is set and past, and the receipt outlives it", async () => {
    const ended = async (days, event) => {
      const job = await bench.claim(await bench.submit());
      await (await bench.journal(job)).append(NOTE, NOTE, event);
      await saveCheckpoint(db, job, 1, Buffer.from("patch"));
      await saveTestResults(db, job, "judged", [{ check: "test", tests: [] }]);
      await db.query(`UPDATE pullwright.jobs SET progress = $2 WHERE id = $1`, [
        job.id,
        JSON.stringify({ ...(await getJob(db, job.id)).progress, gate: { commit: "judged" } }),
      ]);
      await db.query(`UPDATE pullwright.jobs SET finished_at = finished_at - interval '${days} days' WHERE id = $1`, [
        job.id,
      ]);
      return job.id;
    };
    const held = { type: "job.finished", data: { status: "awaiting_approval", outcome: null, reason: "Held." } };
    const ids = [await ended(40, FINISHED), await ended(20, FINISHED), await ended(40, held)];
    const lengths = () => Promise.all(ids.map(async (id) => (await listEvents(db, id)).length));
    const receipt = receiptOf(await getJob(db, ids[0]));

    await removeOldTrajectories(db, undefined);
    expect(await lengths()).toEqual([3, 3, 3]);
    await removeOldTrajectories(db, 30);
    expect(await lengths()).toEqual([1, 3, 3]);
    expect(await lastCheckpoint(db, ids[0])).toBeUndefined();
    expect(await Promise.all(ids.map(async (id) => (await loadTestResults(db, id, "judged")).length))).toEqual([
      0, 1, 1,
    ]);
    expect(receiptOf(await getJob(db, ids[0]))).toEqual(receipt);
    await expect(retry(bench.queue, ids[0], "test")).rejects.toThrow(/past its retention/);
  });
});

import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { ConflictError } from "../../src/domain/errors.ts";
import { approve, cancel, reject, retry } from "../../src/queue/actions.ts";
import { openPostgres } from "../../src/store/database.ts";
import { listEvents } from "../../src/store/events.ts";
import { getJob } from "../../src/store/jobs.ts";
import { releaseLease } from "../../src/store/leases.ts";
import { migrate } from "../../src/store/migrate.ts";
import { LeaseLost } from "../../src/worker/journal.ts";
import { scratchDatabase } from "../support/scratch.ts";
import { FINISHED, NOTE, storeBench } from "./store-bench.ts";

const ending = (status, outcome) => ({ type: "job.finished", data: { status, outcome, reason: "It ended." } });
const CHANGE = { type: "change.taken", data: { change: { commit: "c".repeat(40) } } };
const WRITES = {
  note: [NOTE],
  fail: [FINISHED],
  succeed: [ending("succeeded", "pr_opened")],
  hold: [CHANGE, ending("awaiting_approval", null)],
};
const DECISIONS = { cancel, retry, approve, reject };

/** From each state, where each move leads. A move that is not listed must change nothing. */
const WORKING = { note: null, fail: "failed", succeed: "succeeded", hold: "awaiting_approval", release: "queued" };
const MACHINE = {
  queued: { claim: "running", cancel: "cancelled" },
  running: { ...WORKING, expire: "stranded" },
  stranded: { ...WORKING, claim: "running", cancel: "cancelled" },
  awaiting_approval: { approve: "queued", retry: "queued", reject: "cancelled", cancel: "cancelled" },
  failed: { retry: "queued" },
  cancelled: { retry: "queued" },
  succeeded: {},
};

const move = fc.record({
  name: fc.constantFrom(
    "claim",
    "claim",
    "claim",
    "expire",
    "expire",
    "retry",
    ...Object.keys({ ...WORKING, ...DECISIONS }),
  ),
  /** Whether a worker's move is made by the one before the last to have claimed the job. */
  isStale: fc.constantFrom(false, false, true),
});

test("whatever people and workers do, a job follows its state machine, and only its holder writes", async () => {
  const db = await openPostgres(await scratchDatabase(), { onError() {} });
  onTestFinished(() => db.end());
  await migrate(db);
  const bench = storeBench({ db });
  const seen = new Set();
  let runs = 0;

  const property = fc.property(fc.array(move, { minLength: 12, maxLength: 20 }), async (moves) => {
    const id = await bench.submit({ repo: `/repo-${runs++}` });
    const workers = [];
    let [state, lastSeq] = ["queued", 0];
    for (const { name, isStale } of moves) {
      const worker = workers.at(isStale ? -2 : -1);
      // A worker that has ended its attempt does nothing more; one that has lost it does not know.
      if (name in WORKING && (!worker || worker.hasLeft)) continue;
      const isAllowed = name in MACHINE[state] && !(name in WORKING && isStale);

      if (name === "expire") await bench.expire(id);
      if (name === "claim") {
        const job = await bench.claim(id);
        if (job) workers.push({ job, log: await bench.journal(job) });
      }
      if (name === "release") await releaseLease(db, worker.job);
      if (name in WRITES)
        await worker.log.append(...WRITES[name]).catch((error) => expect(error).toBeInstanceOf(LeaseLost));
      if (name in DECISIONS)
        await DECISIONS[name](bench.queue, id, "test").catch((error) => expect(error).toBeInstanceOf(ConflictError));
      if (name in WORKING && name !== "note") worker.hasLeft = true;

      if (isAllowed) {
        seen.add(`${state} ${name}`);
        state = MACHINE[state][name] ?? state;
        lastSeq += WRITES[name]?.length ?? Number(name in DECISIONS);
      }
      const job = await getJob(db, id);
      const found = job.status === "running" && !job.leased ? "stranded" : job.status;
      expect({ state: found, lastSeq: job.lastSeq }).toEqual({ state, lastSeq });
      expect(job.outcome !== null).toBe(["failed", "cancelled", "succeeded"].includes(state));
    }
    expect((await listEvents(db, id)).map(({ seq }) => seq)).toEqual(
      Array.from({ length: lastSeq }, (_, at) => at + 1),
    );
  });
  await fc.assert(property, { seed: 5, numRuns: 120 });
  const all = Object.entries(MACHINE).flatMap(([state, moves]) => Object.keys(moves).map((name) => `${state} ${name}`));
  expect(all.filter((transition) => !seen.has(transition))).toEqual([]);
});

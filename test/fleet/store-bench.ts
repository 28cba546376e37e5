import { Config } from "../../src/domain/config.ts";
import { Redactor } from "../../src/domain/redactor.ts";
import { sendNextOf, submit } from "../../src/queue/queue.ts";
import { listEvents } from "../../src/store/events.ts";
import { claimJob } from "../../src/store/leases.ts";
import { Journal } from "../../src/worker/journal.ts";

export const NOTE = { type: "job.note", data: { text: "A note" } };
export const FINISHED = { type: "job.finished", data: { status: "failed", outcome: "gate_failed", reason: "Red." } };

/** The moves of an API and of a worker, on a store with neither. */
export function storeBench({ db, delivery = { send: async () => {} } }) {
  const config = Config.parse({ worker: { leaseSeconds: 3600 } });
  const queue = { db, delivery, config, redactor: new Redactor(), admit() {} };
  return {
    queue,
    async submit(fields) {
      const request = { repo: "/repo", task: "A task", ...fields };
      const { job } = await submit(queue, { request, trigger: { kind: "api", by: "test" } });
      // A submission does not wait for its delivery. This one sends nothing, but is served after it.
      await sendNextOf(queue, "no repository");
      return job.id;
    },
    claim: (id, changes) => claimJob(db, id, "test", { ...config.worker, ...changes }),
    expire: (id) =>
      db.query("UPDATE pullwright.jobs SET lease_expires_at = now() - interval '1 s' WHERE id = $1", [id]),
    journal: async (job) => new Journal(db, job, await listEvents(db, job.id), queue.redactor),
  };
}

import { setMaxListeners } from "node:events";
import { reconcile, sendNextOf } from "../queue/queue.ts";
import { claimJob } from "../store/leases.ts";
import { PatientDatabase } from "../store/outage.ts";
import { countWorkers } from "../store/workers.ts";
import { runAttempt } from "./attempt.ts";
import type { WorkerServices } from "./services.ts";

const RECONCILE_MS = 2000;
/** However large the fleet, about this many of its workers reconcile in each round. */
const RECONCILERS = 4;

export interface Worker {
  /** Hands the running jobs back to the queue, and resolves when their sandboxes are gone. */
  stop(): Promise<void>;
}

export function startWorker(given: WorkerServices, concurrency = given.config.worker.concurrency): Worker {
  const { config, name, logger } = given;
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const db = new PatientDatabase(given.db, stopping.signal, (err) => logger.warn({ err }, "Jobs wait for Postgres"));
  const queue = { ...given.queue, db };
  const services = { ...given, db, queue };
  const held = new Set<string>();
  const running = new Set<Promise<void>>();

  const handle = async (id: string): Promise<void> => {
    // A job that cannot start now is dropped here, so it holds no slot, and is sent again in its turn.
    if (stopping.signal.aborted || !db.isSteady || queue.ownJobs?.has(id) === false) return;
    // After a pause of its own, a worker renews its leases instead of taking its jobs from itself.
    const job = held.has(id) ? undefined : await claimJob(db, id, name, config.worker);
    if (!job) return;
    held.add(id);
    await runAttempt(services, job, stopping.signal).finally(() => held.delete(id));
    await sendNextOf(queue, job.repoKey);
  };
  const track = (work: Promise<void>): Promise<void> => {
    const tracked = work
      .catch((err) => logger.error({ err }, "The worker failed"))
      .finally(() => running.delete(tracked));
    running.add(tracked);
    return tracked;
  };
  const reconcileByLot = async (): Promise<void> => {
    if (Math.random() * (await countWorkers(db)) < RECONCILERS) await reconcile(queue);
  };
  // One at a time, or they would pile up during an outage.
  const tick = (): void => void track(reconcileByLot()).then(() => stopping.signal.aborted || timer.refresh());

  const stopReceiving = queue.delivery.receive(concurrency, (id) => track(handle(id)));
  const timer = setTimeout(tick, RECONCILE_MS);
  void track(reconcile(queue));
  return {
    async stop() {
      clearTimeout(timer);
      stopping.abort();
      // At once, so that the jobs handed back go to another worker.
      await Promise.all([stopReceiving(), ...running]);
    },
  };
}

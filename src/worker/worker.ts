import { reconcile } from "../queue/queue.ts";
import { claimJob } from "../store/leases.ts";
import { runAttempt } from "./attempt.ts";
import type { WorkerServices } from "./services.ts";

const RECONCILE_MS = 2000;

export interface Worker {
  /** Hands the running jobs back to the queue, and resolves when their sandboxes are gone. */
  stop(): Promise<void>;
}

export function startWorker(services: WorkerServices, concurrency = services.config.worker.concurrency): Worker {
  const { config, db, queue, name, logger } = services;
  const stopping = new AbortController();
  const running = new Set<Promise<void>>();

  const handle = async (id: string): Promise<void> => {
    if (stopping.signal.aborted || queue.ownJobs?.has(id) === false) return;
    // A job that must wait for its repository is dropped here, so it holds no slot, and is sent again in its turn.
    const job = await claimJob(db, id, name, config.worker);
    if (!job) return;
    await runAttempt(services, job, stopping.signal);
    await reconcile(queue, job.repoKey);
  };
  const track = (work: Promise<void>): Promise<void> => {
    const tracked = work
      .catch((err) => logger.error({ err }, "The worker failed"))
      .finally(() => running.delete(tracked));
    running.add(tracked);
    return tracked;
  };

  const stopReceiving = queue.delivery.receive(concurrency, (id) => track(handle(id)));
  const timer = setInterval(() => track(reconcile(queue)), RECONCILE_MS);
  void track(reconcile(queue));
  return {
    async stop() {
      clearInterval(timer);
      stopping.abort();
      await Promise.all(running);
      await stopReceiving();
    },
  };
}

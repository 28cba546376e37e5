import {
  type BackendFactory,
  type ConnectionOptions,
  createPostgresBackend,
  Queue,
  type QueueOptions,
  runMigrations,
  Worker,
} from "bullmq";
import { Redis } from "ioredis";
import pTimeout from "p-timeout";
import type { Logger } from "pino";
import { type Database, QUEUE_SCHEMA } from "../store/database.ts";
import type { Lease } from "../store/leases.ts";

const QUEUE_NAME = "pullwright";
// BullMQ waits for ever on a Redis that is down.
const DEADLINE_MS = 1000;

/** Carries job ids to workers. It may lose or repeat them: Postgres decides who runs what. */
export interface Delivery {
  /** Never fails, because the reconciler sends again what did not arrive. */
  send(job: Lease): Promise<void>;
  /** Gives the function that stops taking jobs. It does not wait for those under way. */
  receive(concurrency: number, handle: (jobId: string) => Promise<void>): () => Promise<void>;
  close(): Promise<void>;
}

export function redisDelivery(url: string, log: Logger): Delivery {
  const redis = new Redis(url, { maxRetriesPerRequest: null });
  redis.on("error", (err) => log.warn({ err }, "Redis is unreachable"));
  const delivery = bullDelivery({ connection: redis, prefix: "pullwright" }, undefined, log);
  return { ...delivery, close: () => delivery.close().finally(() => redis.disconnect()) };
}

/** `pool`'s search path must start with `QUEUE_SCHEMA`. */
export async function postgresDelivery(pool: Database, log: Logger): Promise<Delivery> {
  const connection = await pool.connect();
  await runMigrations(connection, QUEUE_SCHEMA).finally(() => connection.release());
  // BullMQ types each backend as a class of its own, though the calls that we make are common to both.
  const backend = createPostgresBackend as unknown as Backend;
  return bullDelivery({ connection: pool as unknown as ConnectionOptions }, backend, log);
}

type Backend = BackendFactory<ReturnType<Queue["getBackend"]>, ConnectionOptions>;

function bullDelivery(options: QueueOptions, backend: Backend | undefined, log: Logger): Delivery {
  const warn = (err: unknown): void => log.warn({ err }, "The queue failed; jobs wait in Postgres");
  const inTime = (work: Promise<unknown>): Promise<void> =>
    pTimeout(work, { milliseconds: DEADLINE_MS }).then(() => undefined, warn);
  const queue = new Queue(QUEUE_NAME, options, backend as Backend).on("error", warn);
  return {
    // The attempt is part of the id, or a delivery that a dead worker still holds would swallow the next one.
    send: ({ id, attempt }) =>
      inTime(queue.add("job", { id }, { jobId: `${id}-${attempt}`, removeOnComplete: true, removeOnFail: true })),
    receive(concurrency, handle) {
      const worker = new Worker<{ id: string }>(
        QUEUE_NAME,
        (job) => handle(job.data.id),
        { ...options, concurrency },
        backend as Backend,
      );
      worker.on("error", warn).on("failed", (_job, err) => warn(err));
      return () => inTime(worker.close(true));
    },
    close: () => inTime(queue.close()),
  };
}

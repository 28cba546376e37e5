import {
  type BackendFactory,
  type ConnectionOptions,
  createPostgresBackend,
  type JobsOptions,
  Queue,
  type QueueOptions,
  runMigrations,
  Worker,
} from "bullmq";
import { Redis } from "ioredis";
import pTimeout from "p-timeout";
import type { Logger } from "pino";
import { MAX_PRIORITY } from "../domain/worker.ts";
import { type Database, QUEUE_SCHEMA } from "../store/database.ts";
import type { Turn } from "../store/leases.ts";

const QUEUE_NAME = "pullwright";
// BullMQ waits for ever on a Redis that is down.
const DEADLINE_MS = 1000;
/** A worker that dies between taking a delivery and claiming its job keeps others from that job for about this long. */
const LOCKS = { lockDuration: 10_000, stalledInterval: 5000 };
const WARN_EVERY_MS = 30_000;

/** Carries job ids to workers. It may lose or repeat them: Postgres decides who runs what. */
export interface Delivery {
  /** Never fails, because the reconciler sends again what did not arrive. */
  send(jobs: Turn[]): Promise<void>;
  /** Gives the function that stops taking jobs. It does not wait for those under way. */
  receive(concurrency: number, handle: (jobId: string) => Promise<void>): () => Promise<void>;
  isUp(): boolean;
  close(): Promise<void>;
}

export function redisDelivery(url: string, log: Logger): Delivery {
  // BullMQ passes the connection's errors on.
  const redis = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => 500 }).on("error", () => {});
  const delivery = bullDelivery({ connection: redis, prefix: "pullwright" }, undefined, log);
  let isUp = true;
  redis.on("close", () => (isUp = false)).on("ready", () => (isUp = true));
  return {
    ...delivery,
    isUp: () => isUp,
    // ioredis would hoard what it cannot send, and each submission would wait for the deadline.
    send: async (jobs) => (isUp ? delivery.send(jobs) : undefined),
    close: () => delivery.close().finally(() => redis.disconnect()),
  };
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
  let quietUntil = 0;
  const warn = (err: unknown): void => {
    if (Date.now() < quietUntil) return;
    quietUntil = Date.now() + WARN_EVERY_MS;
    log.warn({ err }, "The queue failed; jobs wait in Postgres");
  };
  const inTime = (work: Promise<unknown>): Promise<void> =>
    pTimeout(work, { milliseconds: DEADLINE_MS }).then(() => undefined, warn);
  const queue = new Queue(QUEUE_NAME, options, backend as Backend).on("error", warn);
  return {
    send: async (jobs) => (jobs.length > 0 ? inTime(queue.addBulk(jobs.map(messageFor))) : undefined),
    isUp: () => true,
    receive(concurrency, handle) {
      const worker = new Worker<{ id: string }>(
        QUEUE_NAME,
        (job) => handle(job.data.id),
        { ...options, ...LOCKS, concurrency, runRetryDelay: 1000 },
        backend as Backend,
      );
      worker.on("error", warn).on("failed", (_job, err) => warn(err));
      // On Postgres a forced close leaves the wait for a job running, which would keep the process alive for seconds.
      return () => inTime(Promise.all([worker.close(true), worker.getBackend().disconnectBlocking(false)]));
    },
    close: () => inTime(queue.close()),
  };
}

function messageFor({ id, attempt, priority }: Turn): { name: string; data: { id: string }; opts: JobsOptions } {
  // The attempt is part of the id, or a delivery that a dead worker still holds would swallow the next one.
  const jobId = `${id}-${attempt}`;
  // BullMQ counts from 1, the most urgent. At each priority, a job that has begun goes before those that have not.
  const rank = 2 * (MAX_PRIORITY - priority) + (attempt > 0 ? 1 : 2);
  const opts = { jobId, priority: rank, removeOnComplete: true, removeOnFail: true };
  return { name: "job", data: { id }, opts };
}

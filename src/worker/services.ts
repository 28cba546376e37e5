import type { Logger } from "pino";
import type { Config, Environment } from "../domain/config.ts";
import type { Redactor } from "../domain/redactor.ts";
import type { Forges } from "../forge/forges.ts";
import type { JobQueue } from "../queue/queue.ts";
import type { SandboxBackend } from "../sandbox/backend.ts";
import type { Database } from "../store/database.ts";
import type { Job } from "../store/jobs.ts";
import type { Notifications } from "../store/notifications.ts";
import type { Snapshots } from "../workspace/snapshots.ts";
import type { Journal } from "./journal.ts";

/** What a worker's jobs share. */
export interface WorkerServices {
  name: string;
  config: Config;
  env: Environment;
  db: Database;
  queue: JobQueue;
  notifications: Notifications;
  forges: Forges;
  backend: SandboxBackend;
  snapshots: Snapshots;
  mirrorsFolder: string;
  redactor: Redactor;
  logger: Logger;
  /** Where people reach the API, if it outlasts the job. */
  publicUrl?: string;
}

/** One worker's turn at one job. */
export interface Attempt {
  services: WorkerServices;
  job: Job;
  log: Journal;
  /** Aborts on cancel, on shutdown, and when the lease is lost. */
  signal: AbortSignal;
}

import { createHash, randomInt } from "node:crypto";
import type { Config } from "../domain/config.ts";
import { ConflictError } from "../domain/errors.ts";
import type { JobRequest, Trigger } from "../domain/job.ts";
import { isActive } from "../domain/outcome.ts";
import type { Redactor } from "../domain/redactor.ts";
import { locateRepo } from "../domain/repo.ts";
import { type JobSettings, resolveSettings } from "../domain/settings.ts";
import { batched } from "../store/batch.ts";
import type { Database } from "../store/database.ts";
import { insertJob, type Job, type NewJob } from "../store/jobs.ts";
import { listClaimable } from "../store/leases.ts";
import type { Delivery } from "./delivery.ts";

export interface JobQueue {
  db: Database;
  delivery: Delivery;
  config: Config;
  redactor: Redactor;
  /** Throws an `InputError` for a job that is sure to fail, such as one whose API key is missing. */
  admit(settings: JobSettings): void;
  /**
   * Set by a command that serves only itself: the jobs sent through this process, which are the only ones it runs.
   * Otherwise a quick command would start on a stopped server's backlog.
   */
  ownJobs?: Set<string>;
}

export interface Submission {
  request: JobRequest;
  trigger: Trigger;
  /** Submissions with one key make one job. */
  key?: string;
}

/** The one way in for every job. */
export async function submit(queue: JobQueue, submission: Submission): Promise<{ job: Job; created: boolean }> {
  const draft = draftJob(queue, submission);
  const { id, key, requestHash } = draft;
  const job = await insertJob(queue.db, { ...draft, ...admit(queue, draft.request) });
  if (job.requestHash !== requestHash) {
    throw new ConflictError(`The key "${key}" belongs to job ${job.id}, whose request differs. Use another key.`);
  }
  // Not awaited, so that a slow queue holds up no caller.
  void dispatch(queue, job);
  return { job, created: job.id === id };
}

export function draftJob(queue: JobQueue, { trigger, key, ...submission }: Submission): Omit<NewJob, "repoKey"> {
  const request = { ...submission.request, task: queue.redactor.text(submission.request.task) };
  const id = `j${Array.from({ length: 11 }, () => randomInt(36).toString(36)).join("")}`;
  return { id, key: key ?? null, requestHash: hashOf(request), request, trigger };
}

/** Refuses a request that cannot run, and gives its place in the queue. */
export function admit(queue: JobQueue, request: JobRequest): Pick<Job, "repoKey" | "priority"> {
  const repo = locateRepo(request.repo, queue.config.forges);
  const settings = resolveSettings(request, repo, queue.config);
  queue.admit(settings);
  return { repoKey: repo.key, priority: settings.priority ?? 0 };
}

export async function dispatch(queue: JobQueue, job: Job): Promise<void> {
  if (!isActive(job.status)) return;
  queue.ownJobs?.add(job.id);
  // The job is safe in the store by now, and a worker's reconciler makes up for a failure here.
  if (!job.leased) await sendNextOf(queue, job.repoKey).catch(() => {});
}

/** Sends the jobs that could run now: those that the queue lost, a dead worker's, and those whose turn has come. */
export async function reconcile(queue: JobQueue, repoKeys?: string[]): Promise<undefined> {
  const ids = queue.ownJobs && [...queue.ownJobs];
  const jobs = await listClaimable(queue.db, queue.config.worker.writersPerRepo, { repoKeys, ids });
  await queue.delivery.send(jobs);
}

/** The same for one repository. */
export const sendNextOf: (queue: JobQueue, repoKey: string) => Promise<void> = batched(reconcile);

function hashOf(request: JobRequest): string {
  const sortKeys = (_key: string, value: unknown): unknown =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value as object).sort()) : value;
  return createHash("sha256").update(JSON.stringify(request, sortKeys)).digest("hex");
}

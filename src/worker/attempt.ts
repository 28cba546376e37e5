import { InputError, JobFailure, messageOf } from "../domain/errors.ts";
import { type Ending, statusOf } from "../domain/outcome.ts";
import { oneLine } from "../domain/text.ts";
import { ForgeError } from "../forge/forge.ts";
import { listEvents } from "../store/events.ts";
import type { Job } from "../store/jobs.ts";
import { releaseLease, renewLease } from "../store/leases.ts";
import { Journal, LeaseLost } from "./journal.ts";
import { runPipeline } from "./pipeline.ts";
import type { Attempt, WorkerServices } from "./services.ts";

/** Holds a claimed job's lease while the pipeline runs, and records how the job ended. */
export async function runAttempt(services: WorkerServices, job: Job, stopping: AbortSignal): Promise<void> {
  const { db, config, notifications, redactor } = services;
  const logger = services.logger.child({ job: job.id, attempt: job.attempt });
  const log = new Journal(db, job, await listEvents(db, job.id), redactor);
  const interrupt = new AbortController();
  let cancelledBy = job.cancelledBy;

  const checkIn = async (): Promise<void> => {
    const lease = await renewLease(db, job, config.worker.leaseSeconds);
    cancelledBy = lease?.cancelledBy ?? null;
    if (!lease) interrupt.abort(new LeaseLost());
    if (cancelledBy) interrupt.abort(new Error("The job was cancelled"));
  };
  const beat = (): void => void checkIn().catch((err) => logger.warn({ err }, "Could not renew the lease"));
  const onStop = (): void => interrupt.abort(stopping.reason);
  const heartbeat = setInterval(beat, (config.worker.leaseSeconds * 1000) / 4);
  const unsubscribe = notifications.subscribe("cancel", job.id, beat);
  stopping.addEventListener("abort", onStop);
  if (stopping.aborted) onStop();
  // A cancel between the claim and the subscription sent its notification to nobody.
  beat();

  try {
    logger.info({ repo: job.request.repo }, "Job started");
    void log.append({ type: "job.started", data: { attempt: job.attempt, worker: services.name } });
    const attempt = { services, job, log, signal: interrupt.signal };
    const ending = await run(attempt).catch((error) =>
      interrupt.signal.aborted ? undefined : endingAfter(error, attempt),
    );
    await checkIn();
    const final: Ending | undefined = cancelledBy
      ? { outcome: "cancelled", reason: `Cancelled by ${cancelledBy}.` }
      : ending;
    if (!final) return await log.append().then(() => releaseLease(db, job));
    await log.append({ type: "job.finished", data: { status: statusOf(final.outcome), ...final } });
    logger.info(final, "Job finished");
  } catch (error) {
    if (!(error instanceof LeaseLost)) throw error;
    logger.warn("Another worker has taken the job");
  } finally {
    clearInterval(heartbeat);
    unsubscribe();
    stopping.removeEventListener("abort", onStop);
  }
}

async function run(attempt: Attempt): Promise<Ending> {
  const { crashes } = attempt.job;
  if (crashes < attempt.services.config.worker.maxCrashes) return runPipeline(attempt);
  return {
    outcome: "infra_error",
    reason: `Its worker died ${crashes} times. Check the workers' logs and memory, then retry.`,
  };
}

function endingAfter(error: unknown, { services, job }: Attempt): Ending {
  if (error instanceof LeaseLost) throw error;
  if (error instanceof JobFailure) return { outcome: error.outcome, reason: error.message };
  if (error instanceof InputError) return { outcome: "setup_failed", reason: oneLine(error.message, 1000) };
  if (error instanceof ForgeError)
    return { outcome: "repo_error", reason: `${error.message}. Check the forge's credential.` };
  services.logger.error({ err: error, job: job.id }, "A job failed unexpectedly");
  return {
    outcome: "infra_error",
    reason: `The worker failed: ${oneLine(messageOf(error), 300)}. See its log, then retry.`,
  };
}

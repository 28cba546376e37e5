import { InputError, JobFailure, messageOf } from "../domain/errors.ts";
import { type Ending, statusOf } from "../domain/outcome.ts";
import { locateRepo } from "../domain/repo.ts";
import { MAX_LOG_BYTES, MB } from "../domain/size-limits.ts";
import { oneLine } from "../domain/text.ts";
import { ForgeError } from "../forge/forge.ts";
import { listEvents } from "../store/events.ts";
import type { Job } from "../store/jobs.ts";
import { releaseLease, renewLease } from "../store/leases.ts";
import { Journal, LeaseLost } from "./journal.ts";
import { runPipeline } from "./pipeline.ts";
import { causesOf, type Postponement, postponementFor } from "./postponement.ts";
import type { Attempt, WorkerServices } from "./services.ts";

const LOG_FULL = `The job's log is larger than ${MAX_LOG_BYTES / MB} MB. Split the task into several jobs.`;
/** As Node, git and Docker put it. */
const DISK_FULL = /no space left on device|disk quota exceeded|out of diskspace/i;
/** These quote a forge, a provider or an agent, whose disk is not ours. */
const QUOTING_OUTCOMES = ["publish_failed", "model_error", "agent_gave_up"];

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
  // In turn, so that they wait out an outage on one connection.
  let beating = Promise.resolve();
  const beat = (): void => {
    beating = beating.then(checkIn).catch((err) => logger.warn({ err }, "Could not renew the lease"));
  };
  const onStop = (): void => interrupt.abort(stopping.reason);
  const heartbeat = setInterval(beat, (config.worker.leaseSeconds * 1000) / 4);
  const unsubscribe = notifications.subscribe("cancel", job.id, beat);
  stopping.addEventListener("abort", onStop);
  if (stopping.aborted) onStop();
  log.limit(MAX_LOG_BYTES, () => interrupt.abort(new JobFailure("limit_reached", LOG_FULL)));
  // A cancel between the claim and the subscription sent its notification to nobody.
  beat();

  try {
    logger.info({ repo: job.request.repo }, "Job started");
    void log.append({ type: "job.started", data: { attempt: job.attempts, worker: services.name } });
    const attempt = { services, job, log, signal: interrupt.signal };
    const ending = await run(attempt).catch((error) => {
      const { aborted, reason } = interrupt.signal;
      if (aborted) return reason instanceof JobFailure ? endingAfter(reason, attempt) : undefined;
      return postponementAfter(error, attempt) ?? endingAfter(error, attempt);
    });
    await checkIn();
    if (interrupt.signal.reason instanceof LeaseLost) throw interrupt.signal.reason;
    const final: Ending | Postponement | undefined = cancelledBy
      ? { outcome: "cancelled", reason: `Cancelled by ${cancelledBy}.` }
      : ending;
    if (!final) return await log.append().then(() => releaseLease(db, job));
    if ("waitMs" in final) {
      logger.warn(final, "Job postponed");
      return await log.append({ type: "job.postponed", data: final }).then(() => releaseLease(db, job, final));
    }
    await log.append({ type: "job.finished", data: { status: statusOf(final.outcome), ...final } });
    logger.info(final, "Job finished");
  } catch (error) {
    if (!(error instanceof LeaseLost)) throw error;
    logger.warn("Another worker has taken the job");
  } finally {
    clearInterval(heartbeat);
    unsubscribe();
    stopping.removeEventListener("abort", onStop);
    if (wantsTraces(services.env)) {
      // Not awaited: a collector that is down must not hold a slot.
      void import("./traces.ts")
        .then(({ exportAttempt }) =>
          exportAttempt(
            job,
            log.events.filter(({ seq }) => seq > job.lastSeq),
          ),
        )
        .catch((err) => logger.warn({ err }, "Could not send a trace"));
    }
  }
}

function wantsTraces(env: WorkerServices["env"]): boolean {
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  return Boolean(endpoint) && env.OTEL_SDK_DISABLED?.toLowerCase() !== "true" && env.OTEL_TRACES_EXPORTER !== "none";
}

async function run(attempt: Attempt): Promise<Ending> {
  const { crashes } = attempt.job;
  if (crashes < attempt.services.config.worker.maxCrashes) return runPipeline(attempt);
  return {
    outcome: "infra_error",
    reason: `Its worker died ${crashes} times. Check the workers' logs and memory, then retry.`,
  };
}

function postponementAfter(
  error: unknown,
  { services: { config, queue }, job, log }: Attempt,
): Postponement | undefined {
  // Somebody is watching a command that serves itself, and would rather hear of the outage.
  if (queue.ownJobs || error instanceof InputError) return undefined;
  const isRemoteKnown = Boolean(log.progress.base || locateRepo(job.request.repo, config.forges).forge);
  return postponementFor(error, { events: log.events, outageMinutes: config.worker.outageMinutes, isRemoteKnown });
}

function endingAfter(error: unknown, { services, job }: Attempt): Ending {
  if (error instanceof LeaseLost) throw error;
  const isQuote = error instanceof JobFailure && QUOTING_OUTCOMES.includes(error.outcome);
  if (!isQuote && causesOf(error).some(({ message }) => DISK_FULL.test(message)))
    return {
      outcome: "infra_error",
      reason: `The disk of worker ${services.name} is full. Free some space, then retry.`,
    };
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

import type { Logger } from "pino";
import type { Environment } from "../domain/config.ts";
import { InputError, rootMessageOf } from "../domain/errors.ts";
import { HttpUrl } from "../domain/fields.ts";
import type { Notice, Receiver } from "../domain/notice.ts";
import { DAY_MS } from "../domain/time-zone.ts";
import type { JobQueue } from "../queue/queue.ts";
import { claimNotices, deleteNotices, deleteOrphanedNotices, postponeNotice } from "../store/notices.ts";
import { signatureHeaders, slackMessage } from "./messages.ts";

const TIMEOUT_MS = 10_000;
const CLAIM_MS = 60_000;
/** After this long with one receiver, the others have their turn. */
const TURN_MS = 5000;
const SLACK_BATCH = 20;
/** Between tries: a little over a day in all. */
const WAITS_SECONDS = [1, 5, 30, 120, 600, 1800, 3600, 7200, 14_400, 28_800, 36_000];

export interface CourierServices {
  queue: JobQueue;
  env: Environment;
  logger: Logger;
}

interface Failure {
  problem: string;
  retryAfterSeconds?: number;
}

/** Sends the notices that are due. One is deleted only after its receiver has taken it, so it may arrive twice. */
export async function sendNotices(services: CourierServices, clock: () => Date, signal: AbortSignal): Promise<void> {
  const { db, config } = services.queue;
  await deleteOrphanedNotices(db, Object.keys(config.notify), new Date(Number(clock()) - DAY_MS));
  await Promise.all(Object.entries(config.notify).map((entry) => serve(services, entry, clock, signal)));
}

/** Throws an `InputError` if the environment lacks a part. */
export function addressOf(receiver: Receiver, env: Environment): { url: string; secret?: string } {
  const read = (variable: string): string => {
    const value = env[variable]?.trim();
    if (!value) throw new InputError(`${variable} is not set. Set it where the scheduler runs.`);
    return value;
  };
  const url = receiver.url ?? read(receiver.urlEnv as string);
  if (!HttpUrl.safeParse(url).success) throw new InputError(`${receiver.urlEnv} must hold an http or https URL.`);
  return { url, secret: receiver.secretEnv && read(receiver.secretEnv) };
}

async function serve(
  { queue: { db }, env, logger }: CourierServices,
  [name, receiver]: [string, Receiver],
  clock: () => Date,
  signal: AbortSignal,
): Promise<void> {
  const limit = receiver.format === "slack" ? SLACK_BATCH : 1;
  const inSeconds = (seconds: number): Date => new Date(Number(clock()) + seconds * 1000);
  for (const end = performance.now() + TURN_MS; performance.now() < end && !signal.aborted;) {
    const claimed = await claimNotices(db, name, { now: clock(), until: inSeconds(CLAIM_MS / 1000), limit });
    if (claimed.length === 0) return;
    const notices = claimed.map(({ notice }) => notice);
    const failure = await post(addressOf(receiver, env), receiver, notices, clock(), signal);
    if (!failure) {
      await deleteNotices(
        db,
        notices.map(({ id }) => id),
      );
      continue;
    }
    logger.warn({ receiver: name, problem: failure.problem }, "Could not deliver a notice");
    for (const { notice, tries } of claimed) {
      const wait = WAITS_SECONDS[tries - 1];
      if (wait) await postponeNotice(db, notice.id, inSeconds(Math.max(wait, failure.retryAfterSeconds ?? 0)));
      else
        await deleteNotices(db, [notice.id]).then(() =>
          logger.error({ receiver: name, notice }, "Gave up on a notice"),
        );
    }
    return;
  }
}

async function post(
  { url, secret }: { url: string; secret?: string },
  { format }: Receiver,
  notices: Notice[],
  now: Date,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  const [first] = notices as [Notice];
  const body = JSON.stringify(format === "slack" ? slackMessage(notices) : first);
  const stop = new AbortController();
  const abort = (): void => stop.abort(new Error("no answer came in time"));
  const timer = setTimeout(abort, TIMEOUT_MS);
  signal.addEventListener("abort", abort);
  try {
    const response = await fetch(url, {
      method: "POST",
      body,
      headers: { "content-type": "application/json", ...(secret && signatureHeaders(secret, first.id, body, now)) },
      // Only the operator chooses where a message goes.
      redirect: "manual",
      signal: stop.signal,
    });
    await response.body?.cancel();
    const retryAfterSeconds = Math.min(Number(response.headers.get("retry-after")) || 0, 3600);
    return response.ok ? undefined : { problem: `it answered ${response.status}`, retryAfterSeconds };
  } catch (error) {
    return { problem: rootMessageOf(error) };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}

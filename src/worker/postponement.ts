import { eventsSince, type JobEvent, type NewEvent } from "../domain/events.ts";
import { formatDuration, oneLine } from "../domain/text.ts";
import { ForgeError } from "../forge/forge.ts";
import { ModelError } from "../runtime/model.ts";
import { DatabaseOutage } from "../store/outage.ts";
import { GitError } from "../workspace/git.ts";

const FIRST_WAIT_MS = 2000;
const MAX_WAIT_MS = 5 * 60_000;
/** git has only words for a remote that is down or busy. */
const GIT_OUTAGE =
  /(URL returned|HTTP) (5\d\d|408|429)|Could not resolve host|Failed to connect|Connection (refused|reset|timed out)|Empty reply|(Recv|Send) failure|transfer closed|unexpected disconnect|early EOF|hung up unexpectedly|block timeout/i;

export type Postponement = Extract<NewEvent, { type: "job.postponed" }>["data"];

interface Circumstances {
  events: readonly JobEvent[];
  outageMinutes: number;
  /** Whether the remote is known to exist. One that is not may be a typing mistake, which waiting does not mend. */
  isRemoteKnown: boolean;
}

/** How long to put a job aside, if an outage is behind its failure and has not gone on for too long. */
export function postponementFor(
  error: unknown,
  { events, outageMinutes, isRemoteKnown }: Circumstances,
): Postponement | undefined {
  const outage = causesOf(error).find((cause) => isOutage(cause, isRemoteKnown));
  if (!outage) return undefined;
  // Any headway ends an outage. The next one starts with a short wait again.
  const earlier = eventsSince(events, "model.reply", "gate.finished", "job.finished").filter(
    ({ type }) => type === "job.postponed",
  );
  const leftMs = outageMinutes * 60_000 - (earlier[0] ? Date.now() - Date.parse(earlier[0].time) : 0);
  const backOffMs = Math.min(FIRST_WAIT_MS * 2 ** earlier.length, MAX_WAIT_MS) * (0.75 + Math.random() / 2);
  const waitMs = Math.round(Math.max(backOffMs, (outage as { retryAfterMs?: number }).retryAfterMs ?? 0));
  if (waitMs > leftMs) return undefined;
  const what = oneLine(outage.message, 400).replace(/\.$/, "");
  return { waitMs, reason: `${what}. The job goes on by itself after ${formatDuration(waitMs)}.` };
}

/** The error, and all that lie behind it. */
export function causesOf(error: unknown): Error[] {
  return error instanceof Error ? [error, ...causesOf(error.cause)] : [];
}

function isOutage(error: Error, isRemoteKnown: boolean): boolean {
  if (error instanceof ModelError) return error.kind === "transient";
  if (error instanceof ForgeError) return error.isTransient;
  if (error instanceof GitError) return isRemoteKnown && GIT_OUTAGE.test(error.message);
  return error instanceof DatabaseOutage;
}

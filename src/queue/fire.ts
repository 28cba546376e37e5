import {
  type AutomationDraft,
  branchOf,
  FAILURES_TO_PAUSE,
  jobFieldsOf,
  type NamedAutomation,
} from "../domain/automation.ts";
import { InputError } from "../domain/errors.ts";
import type { JobFields, JobRequest, Trigger } from "../domain/job.ts";
import type { Outcome } from "../domain/outcome.ts";
import { locateRepo } from "../domain/repo.ts";
import { mergeLayers } from "../domain/settings.ts";
import { MAX_TASK_CHARS } from "../domain/size-limits.ts";
import { clipMiddle, oneLine } from "../domain/text.ts";
import { needsAgent } from "../domain/workflow.ts";
import { insertUnrunJobs, jobsByKey, type UnrunJob } from "../store/automation-jobs.ts";
import type { Queryable } from "../store/database.ts";
import { insertJob, type Job } from "../store/jobs.ts";
import { type Standing, standingsOf } from "../store/standings.ts";
import { budgetSpent } from "./budgets.ts";
import { admit, dispatch, draftJob, type JobQueue } from "./queue.ts";

const ROWS_PER_STATEMENT = 500;

export interface Refusal {
  outcome: Outcome;
  reason: string;
}

/** One occasion for an automation to work on one repository. */
export interface Firing {
  repo: string;
  /** Firings with one key make one job, even if the automation was edited between them. */
  key: string;
  /** The automation's name is added to it. */
  trigger: Trigger;
  /** Laid over the automation's own. */
  fields?: JobFields;
  /** Added to the automation's task. The caller has marked what in it is untrusted. */
  context?: string;
  /** An event's issue number or base. `fields.branch` goes before it. */
  branchSuffix?: string | number;
  /** Set to put the firing on record without running it. */
  refusal?: Refusal;
}

/** Always gives a job. One that may not run has already ended, and its reason says why. */
export async function fireAutomation(
  queue: JobQueue,
  automation: NamedAutomation,
  firing: Firing,
): Promise<{ job: Job; created: boolean }> {
  const { ids, queued } = await recordFirings(queue, queue.db, automation, [firing]);
  const job = queued[0] ?? ((await jobsByKey(queue.db, [firing.key])).get(firing.key) as Job);
  await dispatch(queue, job);
  return { job, created: ids.has(job.id) };
}

/** Stores a job for each firing. The caller dispatches `queued` once `db`'s transaction has committed. */
export async function recordFirings(
  queue: JobQueue,
  db: Queryable,
  automation: NamedAutomation,
  firings: Firing[],
  now = new Date(),
): Promise<{ ids: Set<string>; queued: Job[] }> {
  const repos = new Set(firings.map((firing) => firing.repo));
  const repoKeys = new Map([...repos].map((repo) => [repo, locateRepo(repo, queue.config.forges).key]));
  const standings = await standingsOf(db, automation.name, [...repoKeys.values()]);
  const spent = await budgetSpent({ ...queue, db }, automation.name, now);

  const ids = new Set<string>();
  const queued: Job[] = [];
  const unrun: UnrunJob[] = [];
  for (const firing of firings) {
    const repoKey = repoKeys.get(firing.repo) as string;
    const request = requestOf(automation, firing);
    const trigger = { ...firing.trigger, automation: automation.name };
    const draft = { ...draftJob(queue, { request, trigger, key: firing.key }), repoKey };
    ids.add(draft.id);
    // A person who asks for a run may be trying out the fix for what caused the pause.
    const pause = trigger.kind === "manual" ? undefined : pauseOf(automation, standings.get(repoKey));
    const fate =
      refusal("paused", pause) ??
      firing.refusal ??
      refusal("budget_spent", needsAgent(request.steps) ? spent : undefined) ??
      admission(queue, request);
    if ("outcome" in fate) {
      if (unrun.push({ ...draft, ...fate }) === ROWS_PER_STATEMENT) await insertUnrunJobs(db, unrun.splice(0));
    } else {
      // Earlier ones first, so that a history is in order.
      await insertUnrunJobs(db, unrun.splice(0));
      queued.push(await insertJob(db, { ...draft, ...fate }));
    }
  }
  await insertUnrunJobs(db, unrun);
  return { ids, queued };
}

/** A change that waits for approval counts too: doing it again would cost money and leave two to review. */
export function overlapWith(job: Pick<Job, "id" | "status"> | undefined): Refusal | undefined {
  if (!job) return undefined;
  const state =
    job.status === "awaiting_approval"
      ? "still waits for approval. Approve or reject it"
      : `is still ${job.status}. If that is usual, run it less often or add workers`;
  return { outcome: "overlap", reason: `The run before, ${job.id}, ${state}.` };
}

/** Why the automation is paused for a repository, if it is. */
export function pauseOf({ name, pausedBy }: NamedAutomation, standing?: Standing): string | undefined {
  const resume = `"pullwright automations resume ${name}"`;
  if (pausedBy) return `${pausedBy} paused ${name}. Go on with ${resume}.`;
  if (standing?.pausedBy) return `${standing.pausedBy} paused ${name} for this repository. Go on with ${resume}.`;
  if (standing && standing.failures >= FAILURES_TO_PAUSE) return pausedByFailures(name, standing.failures);
}

export function pausedByFailures(name: string, failures: number): string {
  return `${name} is paused for this repository after ${failures} failures in a row. Mend the cause, then go on with "pullwright automations resume ${name}".`;
}

export function requestOf(
  automation: AutomationDraft,
  { repo, fields = {}, context, branchSuffix }: Omit<Firing, "key" | "trigger">,
): JobRequest {
  const { task } = automation.definition;
  const added = context ? `\n\n${clipMiddle(context, Math.max(MAX_TASK_CHARS - task.length, 1000))}` : "";
  const branch = branchOf(automation, branchSuffix);
  return mergeLayers<JobRequest>({ repo, task: task + added }, jobFieldsOf(automation.definition), { branch }, fields);
}

function refusal(outcome: Outcome, reason: string | undefined): Refusal | undefined {
  return reason === undefined ? undefined : { outcome, reason };
}

/** Nobody is there to read an error, so it goes on record as a job. */
function admission(queue: JobQueue, request: JobRequest): Refusal | ReturnType<typeof admit> {
  try {
    return admit(queue, request);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { outcome: "setup_failed", reason: oneLine(error.message, 1000) };
  }
}

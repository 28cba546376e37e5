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
import { type FiredJob, insertFiredJobs, jobsByKey, type Situation, situationsOf } from "../store/automation-jobs.ts";
import type { Queryable } from "../store/database.ts";
import type { Job, NewJob } from "../store/jobs.ts";
import type { Standing } from "../store/standings.ts";
import { budgetsSpent } from "./budgets.ts";
import { admit, dispatch, draftJob, type JobQueue } from "./queue.ts";

const ROWS_PER_STATEMENT = 500;

export interface Refusal {
  outcome: Outcome;
  reason: string;
}

/** One occasion for an automation to work on one repository. */
export interface Firing {
  automation: NamedAutomation;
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
export async function fire(queue: JobQueue, firing: Firing): Promise<Job> {
  await recordFirings(queue, queue.db, [firing]);
  const job = (await jobsByKey(queue.db, [firing.key])).get(firing.key) as Job;
  await dispatch(queue, job);
  return job;
}

/** Stores a job for each firing, in order. The caller dispatches them once `db`'s transaction has committed. */
export async function recordFirings(queue: JobQueue, db: Queryable, all: Firing[], now = new Date()): Promise<void> {
  const automations = [...new Set(all.map(({ automation }) => automation))];
  const spent = await budgetsSpent(db, automations, queue.config.budget, now);
  for (let start = 0; start < all.length; start += ROWS_PER_STATEMENT) {
    const firings = all.slice(start, start + ROWS_PER_STATEMENT);
    const drafts = firings.map((firing) => draftOf(queue, firing));
    const situations = await situationsOf(db, drafts);
    const jobs = firings.map((firing, index): FiredJob => {
      const draft = drafts[index] as NewJob;
      const fate =
        refusalOf(firing, situations[index] as Situation) ??
        refusal("budget_spent", needsAgent(draft.request.steps) ? spent.get(firing.automation.name) : undefined) ??
        admission(queue, draft.request);
      return { ...draft, ...fate };
    });
    await insertFiredJobs(db, jobs);
  }
}

function draftOf(queue: JobQueue, firing: Firing): NewJob {
  const { automation, repo, key } = firing;
  const trigger = { ...firing.trigger, automation: automation.name };
  const repoKey = locateRepo(repo, queue.config.forges).key;
  return { ...draftJob(queue, { request: requestOf(automation, firing), trigger, key }), repoKey };
}

function refusalOf({ automation, trigger, fields, ...firing }: Firing, situation: Situation): Refusal | undefined {
  // A person who asks for a run may be trying out the fix for what caused the pause.
  const pause = trigger.kind === "manual" ? undefined : pauseOf(automation, situation);
  // An event may say something new, so it waits its turn. A dry run is in nobody's way.
  const overlap = trigger.kind === "webhook" || fields?.dryRun ? undefined : overlapWith(situation.open);
  return refusal("paused", pause) ?? firing.refusal ?? refusal("overlap", overlap);
}

/** A change that waits for approval counts too: doing it again would cost money and leave two to review. */
function overlapWith(job: Situation["open"]): string | undefined {
  if (!job) return undefined;
  const state =
    job.status === "awaiting_approval"
      ? "still waits for approval. Approve or reject it"
      : `is still ${job.status}. If that is usual, run it less often or add workers`;
  return `The run before, ${job.id}, ${state}.`;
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
  { repo, fields = {}, context, branchSuffix }: Omit<Firing, "automation" | "key" | "trigger">,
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

import { randomUUID } from "node:crypto";
import type { Automation, NamedAutomation } from "../domain/automation.ts";
import type { BulkApproval, BulkResult, BulkRetry, JobSummary, RunRequest } from "../domain/automation-views.ts";
import { ConflictError, InputError } from "../domain/errors.ts";
import { locateRepo, type Repo } from "../domain/repo.ts";
import { repoMatcher } from "../domain/repo-patterns.ts";
import { dueTimesOf } from "../domain/schedule.ts";
import { latestJobs, summariesOf, waitingJobs } from "../store/automation-history.ts";
import { jobsByKey } from "../store/automation-jobs.ts";
import { findAutomation, removeAutomations, saveAutomations, setPausedBy } from "../store/automations.ts";
import { lock, transaction } from "../store/database.ts";
import { clearStandings, pauseRepo } from "../store/standings.ts";
import { approve, retry } from "./actions.ts";
import { admitAutomation } from "./automations.ts";
import type { RepoCatalog, Target } from "./fan-out.ts";
import { type Firing, pauseOf, recordFirings, requestOf } from "./fire.ts";
import { announce } from "./notices.ts";
import { admit, type JobQueue, reconcile } from "./queue.ts";

/** A person's act on one automation. */
export interface Errand {
  queue: JobQueue;
  catalog: RepoCatalog;
  automation: NamedAutomation;
  by: string;
}

/** Gives whether it is new. */
export function putAutomation(queue: JobQueue, name: string, given: Automation): Promise<boolean> {
  const definition = { ...given, task: queue.redactor.text(given.task) };
  admitAutomation(queue, { name, definition });
  return transaction(queue.db, async (tx) => {
    await lock(tx, "automations");
    const earlier = await findAutomation(tx, name);
    if (earlier) refuseConfigured(earlier);
    const [now, schedule] = [new Date(), definition.on?.schedule];
    const isNewTime = schedule?.at && schedule.at !== earlier?.definition.on?.schedule?.at;
    if (isNewTime && dueTimesOf(schedule)(now.getTime()) === undefined) {
      throw new InputError(`on.schedule.at: ${schedule.at} has passed. Give a later time, or run it now.`);
    }
    await saveAutomations(tx, "api", [[name, definition]], now);
    return !earlier;
  });
}

/** Its jobs stay. Its pauses go, so that a new automation of the same name starts afresh. */
export function deleteAutomation({ queue, automation }: Errand): Promise<void> {
  refuseConfigured(automation);
  return transaction(queue.db, async (tx) => {
    await removeAutomations(tx, [automation.name]);
    await setPausedBy(tx, automation.name, null);
    await clearStandings(tx, automation.name);
  });
}

/** Jobs that have started go on. */
export function pause(errand: Errand, repo?: string): Promise<void> {
  const { queue, automation, by } = errand;
  const key = repo && coveredRepo(errand, repo).key;
  const reason = key
    ? pauseOf({ ...automation, pausedBy: null }, { pausedBy: by, failures: 0 })
    : pauseOf({ ...automation, pausedBy: by });
  return transaction(queue.db, async (tx) => {
    await (key ? pauseRepo(tx, automation.name, key, by) : setPausedBy(tx, automation.name, by));
    await announce(tx, queue.config, [
      { type: "paused", automation: automation.name, repo: repo ?? null, reason: reason as string },
    ]);
  });
}

/** Lifting a pause of the whole automation leaves those of single repositories, which had reasons of their own. */
export async function resume(errand: Errand, repo?: string): Promise<void> {
  const { queue, automation } = errand;
  const { name, pausedBy } = automation;
  if (repo && pausedBy) throw new ConflictError(`${pausedBy} paused all of ${name}. Resume it with no repository.`);
  await (pausedBy
    ? setPausedBy(queue.db, name, null)
    : clearStandings(queue.db, name, repo && coveredRepo(errand, repo).key));
}

/** Runs with one `key` make one job for each repository. */
export async function runNow(
  errand: Errand,
  { repo, first, issue, dryRun, key = randomUUID() }: RunRequest & { key?: string },
  briefOf: (repo: Repo, issue: number) => Promise<string>,
): Promise<JobSummary[]> {
  const { queue, automation, by } = errand;
  const { name } = automation;
  const targets = (await targetsOf(errand, repo)).slice(0, first);
  const [target] = targets;
  if (!target)
    throw new InputError(
      `The "repos" of ${name} match no repository. Check them, and what the forge's credential may see.`,
    );
  if (issue && targets.length > 1)
    throw new InputError(`${name} has ${targets.length} repositories. Say which holds issue ${issue}.`);
  // Whoever may run an automation may not thereby publish what it keeps as a dry run.
  const fields = dryRun ? { dryRun } : {};
  admit(queue, requestOf(automation, { repo: target.repo, fields }));

  const context = issue ? await briefOf(locateRepo(target.repo, queue.config.forges), issue) : undefined;
  const firings = targets.map(
    (each): Firing => ({
      ...{ automation, repo: each.repo, fields, context, branchSuffix: issue },
      key: `manual:${name}:${each.key}:${key}`,
      trigger: { kind: "manual", by, automation: name, issue },
    }),
  );
  await transaction(queue.db, async (tx) => {
    // As the scheduler does, so that two runs at once see each other.
    await findAutomation(tx, name, "FOR UPDATE");
    await recordFirings(queue, tx, firings);
  });
  const jobs = await jobsByKey(
    queue.db,
    firings.map((firing) => firing.key),
  );
  const ids = firings.flatMap((firing) => jobs.get(firing.key)?.id ?? []);
  // As `dispatch` does for one job, with a single look at the queue.
  for (const id of ids) queue.ownJobs?.add(id);
  await reconcile(queue).catch(() => {});
  return summariesOf(queue.db, ids);
}

export async function approveAll(errand: Errand, { repo, ids }: BulkApproval): Promise<BulkResult> {
  const { queue, automation, by } = errand;
  const key = repo && locateRepo(repo, queue.config.forges).key;
  const waiting = (await waitingJobs(queue.db, automation.name)).filter(({ repoKey }) => !key || repoKey === key);
  return actOnEach(queue, waiting, ids, (id) => approve(queue, id, by));
}

/** Each repository's latest job, if it failed or ran out of budget. With `dryRun: false`, also one that has a patch ready. */
export async function retryAll(errand: Errand, { repo, ids, changes }: BulkRetry): Promise<BulkResult> {
  const { queue, automation, by } = errand;
  const keys = (await targetsOf(errand, repo)).map(({ key }) => key);
  const stuck = [...(await latestJobs(queue.db, automation.name, keys)).values()].filter(
    ({ status, outcome }) =>
      status === "failed" || outcome === "budget_spent" || (outcome === "patch_ready" && changes?.dryRun === false),
  );
  return actOnEach(queue, stuck, ids, (id) => retry(queue, id, by, changes));
}

/** One job that is refused does not hold up the rest. */
async function actOnEach(
  queue: JobQueue,
  eligible: { id: string }[],
  chosen: string[] | undefined,
  act: (id: string) => Promise<unknown>,
): Promise<BulkResult> {
  const allowed = new Set(eligible.map(({ id }) => id));
  const done: string[] = [];
  const refused: BulkResult["refused"] = [];
  for (const id of new Set(chosen ?? allowed)) {
    try {
      if (!allowed.has(id)) throw new ConflictError(`Job ${id} is not among those of this automation that need it.`);
      await act(id);
      done.push(id);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      refused.push({ id, reason: error.message });
    }
  }
  return { items: await summariesOf(queue.db, done), refused };
}

export async function targetsOf(errand: Omit<Errand, "by">, repo: string | undefined): Promise<Target[]> {
  return repo ? [coveredRepo(errand, repo)] : errand.catalog.expand(errand.automation.definition.repos);
}

function coveredRepo({ queue, automation }: Omit<Errand, "by">, repo: string): Target {
  const found = locateRepo(repo, queue.config.forges);
  if (repoMatcher(automation.definition.repos, queue.config.forges)(found)) return { repo, key: found.key };
  throw new InputError(
    `${repo} is not among the "repos" of ${automation.name}. "pullwright automations status" lists them.`,
  );
}

function refuseConfigured({ name, source }: NamedAutomation): void {
  if (source === "config") throw new ConflictError(`${name} comes from the config file. Edit it there.`);
}

import type { NamedAutomation } from "../domain/automation.ts";
import type { AutomationStatus, AutomationView } from "../domain/automation-views.ts";
import { NOTHING_SPENT } from "../domain/budget.ts";
import { InputError, messageOf } from "../domain/errors.ts";
import { previewOf } from "../domain/rule-words.ts";
import { type Activity, activityOf, knownRepos, latestJobs, waitingJobs } from "../store/automation-history.ts";
import { spentByAutomation } from "../store/spending.ts";
import { standingsOf } from "../store/standings.ts";
import { type Errand, targetsOf } from "./automation-actions.ts";
import { admitAutomation } from "./automations.ts";
import { pauseOf } from "./fire.ts";
import type { JobQueue } from "./queue.ts";

export async function viewsOf(queue: JobQueue, automations: NamedAutomation[]): Promise<AutomationView[]> {
  const now = new Date();
  const names = automations.map(({ name }) => name);
  const [activity, spent] = await Promise.all([activityOf(queue.db, names), spentByAutomation(queue.db, names, now)]);
  return automations.map((automation, index) => {
    const { name, source, definition, pausedBy } = automation;
    return {
      ...{ name, source, definition: queue.redactor.value(definition), ...previewOf(definition.on, now), pausedBy },
      ...(activity[index] as Activity),
      problem: automation.problem ?? admissionProblem(queue, automation),
      spent: spent.get(name) ?? NOTHING_SPENT,
    };
  });
}

export async function viewOf(queue: JobQueue, automation: NamedAutomation): Promise<AutomationView> {
  return (await viewsOf(queue, [automation]))[0] as AutomationView;
}

/** One row for each repository. While the forge cannot list them, for each that has a history. */
export async function statusOf(errand: Omit<Errand, "by">, only?: string): Promise<AutomationStatus> {
  const { queue, automation } = errand;
  const { db } = queue;
  const { name } = automation;
  const view = await viewOf(queue, automation);
  const targets = await targetsOf(errand, only).catch(async (error) => {
    if (only) throw error;
    view.problem ??= queue.redactor.text(`Its repositories could not be listed: ${messageOf(error)}`);
    return (await knownRepos(db, name)).map((key) => ({ repo: key, key }));
  });
  const keys = targets.map(({ key }) => key);
  const [jobs, standings, waiting] = await Promise.all([
    latestJobs(db, name, keys),
    standingsOf(db, name, keys),
    waitingJobs(db, name),
  ]);
  const waitingOn = new Map<string, number>();
  for (const { repoKey } of waiting) waitingOn.set(repoKey, (waitingOn.get(repoKey) ?? 0) + 1);
  const repos = targets.map(({ repo, key }) => ({
    repo,
    paused: pauseOf(automation, standings.get(key)) ?? null,
    failures: standings.get(key)?.failures ?? 0,
    waiting: waitingOn.get(key) ?? 0,
    job: jobs.get(key) ?? null,
  }));
  return { automation: view, repos };
}

function admissionProblem(queue: JobQueue, automation: NamedAutomation): string | null {
  try {
    admitAutomation(queue, automation);
    return null;
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}

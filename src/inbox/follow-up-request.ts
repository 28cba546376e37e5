import { jobFieldsOf } from "../domain/automation.ts";
import type { JobRequest } from "../domain/job.ts";
import { locateRepo } from "../domain/repo.ts";
import { repoMatcher } from "../domain/repo-patterns.ts";
import { mergeLayers } from "../domain/settings.ts";
import { clipMiddle } from "../domain/text.ts";
import { clipFenced } from "../forge/untrusted.ts";
import { pauseOf } from "../queue/fire.ts";
import { findAutomation } from "../store/automations.ts";
import { retryChangesOf } from "../store/event-jobs.ts";
import type { Job } from "../store/jobs.ts";
import { standingsOf } from "../store/standings.ts";
import type { Site } from "./services.ts";

const MAX_PART_CHARS = 36_000;
const MAX_SUMMARY_CHARS = 2000;

/**
 * The request of the job behind a pull request, under its automation as that stands now, or why the automation allows
 * no more work there. What a person changed in a retry holds where the automation says nothing.
 */
export async function requestNow({ queue, key }: Site, origin: Job): Promise<JobRequest | { refusal: string }> {
  const { db, config } = queue;
  const { repo, task } = origin.request;
  const name = origin.trigger.automation;
  if (!name) return origin.request;
  const automation = await findAutomation(db, name);
  if (!automation) return { refusal: `No job was started: the automation ${name} has been removed.` };
  if (!repoMatcher(automation.definition.repos, config.forges)(locateRepo(repo, config.forges)))
    return { refusal: `No job was started: the automation ${name} no longer covers this repository.` };
  const refusal = pauseOf(automation, (await standingsOf(db, name, [key])).get(key));
  if (refusal) return { refusal };
  return mergeLayers({ repo, task }, ...(await retryChangesOf(db, origin.id)), jobFieldsOf(automation.definition));
}

/** `ask`, with what the agent should know of the earlier work. */
export function taskOf(ask: string, origin: Job, followUps: Job[]): string {
  const accounts = [origin, ...followUps.filter(({ outcome }) => outcome === "pr_updated")]
    .slice(-10)
    .flatMap(({ progress }) => (progress.agent?.summary ? clipMiddle(progress.agent.summary, MAX_SUMMARY_CHARS) : []));
  return [
    clipFenced(ask, MAX_PART_CHARS),
    `Your earlier work is in the checkout (see \`git log -p\`). People may have approved it or added commits: undo neither, even to clear a finding, unless a reviewer asks. Its task was:\n\n${clipFenced(origin.request.task, MAX_PART_CHARS)}`,
    ...(accounts.length > 0 ? ["What you reported of it:", ...accounts] : []),
  ].join("\n\n");
}

import type { Automation, AutomationDraft, NamedAutomation } from "../domain/automation.ts";
import type { Config } from "../domain/config.ts";
import { InputError } from "../domain/errors.ts";
import type { Cue } from "../domain/event-triggers.ts";
import type { JobRequest } from "../domain/job.ts";
import { locateRepo } from "../domain/repo.ts";
import { isGlob, orNone, ownerOf, repoMatcher } from "../domain/repo-patterns.ts";
import { configuredHashes, hashOf, listCued, removeAutomations, saveAutomations } from "../store/automations.ts";
import { type Database, lock, transaction } from "../store/database.ts";
import { requestOf } from "./fire.ts";
import { admit, type JobQueue } from "./queue.ts";

/** The automations that wait for one of the cues on a repository. Paused ones too, since firing records the pause. */
export async function automationsFor(
  { db, config }: JobQueue,
  repoName: string,
  cues: Cue[],
): Promise<NamedAutomation[]> {
  const repo = locateRepo(repoName, config.forges);
  const candidates = await listCued(db, cues, repo.key);
  return candidates.filter(({ definition }) => repoMatcher(definition.repos, config.forges)(repo));
}

/** Puts the config file's automations in force for every process that shares the database. */
export function syncAutomations(db: Database, wanted: Record<string, Automation>, now = new Date()): Promise<void> {
  return transaction(db, async (tx) => {
    await lock(tx, "automations");
    const stored = await configuredHashes(tx);
    const changed = Object.entries(wanted).filter(([name, definition]) => stored.get(name) !== hashOf(definition));
    const gone = [...stored.keys()].filter((name) => !Object.hasOwn(wanted, name));
    if (changed.length > 0) await saveAutomations(tx, "config", changed, now);
    if (gone.length > 0) await removeAutomations(tx, gone);
  });
}

/** Refuses an automation that waits for what cannot come, or whose jobs are sure to fail. */
export function admitAutomation(queue: JobQueue, automation: AutomationDraft): void {
  const { forges, webhooks } = queue.config;
  const hook = automation.definition.on?.hook;
  if (hook && !Object.hasOwn(webhooks.hooks, hook))
    throw new InputError(`on.hook: there is no hook "${hook}". Add it under webhooks.hooks in the config.`);
  const repos = automation.definition.repos.map((pattern) => sampleRepo(pattern.replace(/^!/, ""), forges));
  for (const repo of repos) locateRepo(repo, forges);
  admit(queue, sampleRequest(automation, forges) as JobRequest);
}

/** One job that the automation could make. Nothing if its forge is unknown, which the environment may yet mend. */
export function sampleRequest(automation: AutomationDraft, forges: Config["forges"]): JobRequest | undefined {
  const pattern = automation.definition.repos.find((each) => !each.startsWith("!")) as string;
  const [repo] = orNone(() => locateRepo(sampleRepo(pattern, forges), forges).url);
  return repo === undefined ? undefined : requestOf(automation, { repo });
}

function sampleRepo(pattern: string, forges: Config["forges"]): string {
  const owner = isGlob(pattern) ? ownerOf(pattern, forges) : undefined;
  return owner ? `${owner.url}/${owner.path}/any` : pattern;
}

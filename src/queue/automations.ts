import type { Automation, NamedAutomation } from "../domain/automation.ts";
import { locateRepo } from "../domain/repo.ts";
import { repoMatcher } from "../domain/repo-patterns.ts";
import { configuredHashes, hashOf, listCandidates, removeAutomations, saveAutomations } from "../store/automations.ts";
import { type Database, lock, transaction } from "../store/database.ts";
import type { JobQueue } from "./queue.ts";

/** The automations that cover a repository, by name. Paused ones are among them, since firing records the pause. */
export async function automationsFor({ db, config }: JobQueue, repoName: string): Promise<NamedAutomation[]> {
  const repo = locateRepo(repoName, config.forges);
  const candidates = await listCandidates(db, repo.key);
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

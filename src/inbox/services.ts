import type { Logger } from "pino";
import { InputError } from "../domain/errors.ts";
import { locateRepo } from "../domain/repo.ts";
import type { Forge } from "../forge/forge.ts";
import type { Forges } from "../forge/forges.ts";
import type { JobQueue } from "../queue/queue.ts";

export interface InboxServices {
  queue: JobQueue;
  forges: Forges;
  logger: Logger;
}

/** A repository on a forge, with all that is needed to act on it. */
export interface Site {
  queue: JobQueue;
  forge: Forge;
  /** `owner/name` on the forge. */
  path: string;
  key: string;
  /** As a job's request names it. */
  repo: string;
}

export async function siteOf({ queue, forges }: InboxServices, repo: string): Promise<Site> {
  const { key, forge } = locateRepo(repo, queue.config.forges);
  if (!forge) throw new InputError(`${repo} is on no forge that the config names.`);
  return { queue, forge: await forges.get(forge.name), path: forge.path, key, repo };
}

import type { Config } from "../../domain/config.ts";
import { InputError } from "../../domain/errors.ts";
import { locateRepo } from "../../domain/repo.ts";
import type { JobSettings } from "../../domain/settings.ts";
import type { Forges } from "../../forge/forges.ts";
import { resolveEndpoint } from "../../runtime/providers/endpoint.ts";

/** Refuses a job that a worker with this process's environment is sure to fail. */
export function checkRunnable(settings: JobSettings, config: Config, forges: Forges): void {
  resolveEndpoint(settings.model, config, process.env);
  const { forge } = locateRepo(settings.repo, config.forges);
  if (forge && !settings.dryRun) forges.requireCredential(forge.name);
  if (settings.branch && settings.branch === settings.base) {
    throw new InputError(`branch: "${settings.branch}" is the base, which is never pushed to. Name another.`);
  }
}

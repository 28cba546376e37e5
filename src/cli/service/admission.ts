import type { Config } from "../../domain/config.ts";
import { InputError } from "../../domain/errors.ts";
import { modelNamesOf } from "../../domain/provider.ts";
import { locateRepo } from "../../domain/repo.ts";
import type { JobSettings } from "../../domain/settings.ts";
import { needsAgent } from "../../domain/workflow.ts";
import type { Forges } from "../../forge/forges.ts";
import { PLUGGED_CHECKS } from "../../gate/plugged.ts";
import { resolveEndpoint } from "../../runtime/providers/endpoint.ts";
import { staffingOf } from "../../runtime/staffing.ts";

const EVERY_KEY = new Proxy({}, { get: () => "present" });

/**
 * Refuses a job that is sure to fail. `forges` is given where a worker runs: any other process need not hold the
 * credentials, so it cannot miss them.
 */
export function checkRunnable(settings: JobSettings, config: Config, forges: Forges | undefined): void {
  const models = needsAgent(settings.steps) ? modelNamesOf(settings.model) : [];
  for (const model of models) resolveEndpoint(model, config, forges ? process.env : EVERY_KEY);
  if (settings.gate.review) resolveEndpoint(settings.gate.review.model, config, forges ? process.env : EVERY_KEY);
  if (needsAgent(settings.steps)) staffingOf(settings, config, forges ? process.env : EVERY_KEY);
  for (const check of settings.gate.checks) if ("plugin" in check) PLUGGED_CHECKS.need(check.plugin);
  const { forge } = locateRepo(settings.repo, config.forges);
  if (forge && !settings.dryRun) forges?.requireCredential(forge.name);
  if (settings.branch && settings.branch === settings.base) {
    throw new InputError(`branch: "${settings.branch}" is the base, which is never pushed to. Name another.`);
  }
}

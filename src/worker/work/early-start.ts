import { posix } from "node:path";
import { hasBegun, lastEvent } from "../../domain/events.ts";
import type { Shell } from "../../runtime/tools/tool.ts";
import { WORKSPACE } from "../../sandbox/layout.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";

/**
 * Whether the first request may go out while the sandbox starts. Nothing of the repository's may have to run first,
 * since that could fail with the model's money spent, and there must be no earlier work to restore.
 */
export function mayAskEarly({ log }: Attempt, { project, settings }: Plan): boolean {
  const hasNothingToRun = !project.setup?.refresh && Object.keys(settings.services ?? {}).length === 0;
  const isWarm = lastEvent(log.events, "setup.finished")?.data.cached === true;
  return hasNothingToRun && isWarm && !hasBegun(log.events);
}

/** Its commands wait for a sandbox that may still be starting. */
export function shellOf(starting: Promise<Sandbox>, { settings }: Plan): Shell {
  return {
    cwd: posix.join(WORKSPACE, settings.directory),
    exec: async (...args) => (await starting).exec(...args),
    capture: async (...args) => (await starting).capture(...args),
    spawn: async (...args) => (await starting).spawn(...args),
  };
}

import { posix } from "node:path";
import { lastEvent } from "../../domain/events.ts";
import { WORKSPACE } from "../../sandbox/layout.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { hasBegun } from "../prepare/condition.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";

/** All that our own agent and its built-in tools ask of a sandbox. */
type Commands = Pick<Sandbox, "cwd" | "exec" | "capture" | "spawn">;

/**
 * Whether the first request may go out while the sandbox starts. Nothing of the repository's may have to run first,
 * since that could fail with the model's money spent, and there must be no earlier work to restore.
 */
export function mayAskEarly({ log, services }: Attempt, { project, settings }: Plan): boolean {
  const { acp, mcp, plugin } = settings.agent;
  const isOwnAgent = !acp && !plugin && Object.keys(mcp ?? {}).length === 0 && services.config.plugins.length === 0;
  const hasNothingToRun = !project.setup?.refresh && Object.keys(settings.services ?? {}).length === 0;
  const isWarm = lastEvent(log.events, "setup.finished")?.data.cached === true;
  return isOwnAgent && hasNothingToRun && isWarm && !hasBegun(log.events);
}

/** Stands for a sandbox that is still starting: its commands wait for it. */
export function earlySandbox(starting: Promise<Sandbox>, { settings }: Plan): Sandbox {
  const commands: Commands = {
    cwd: posix.join(WORKSPACE, settings.directory),
    exec: async (...args) => (await starting).exec(...args),
    capture: async (...args) => (await starting).capture(...args),
    spawn: async (...args) => (await starting).spawn(...args),
  };
  return commands as Sandbox;
}

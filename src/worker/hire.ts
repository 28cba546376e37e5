import { posix } from "node:path";
import { commandOf } from "../domain/check.ts";
import type { Agent, Assignment } from "../runtime/agent.ts";
import { LoopAgent } from "../runtime/loop.ts";
import { PRESETS } from "../runtime/presets.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { withCondition } from "./condition.ts";
import { connectModels } from "./models.ts";
import type { Plan } from "./plan.ts";
import type { Attempt } from "./services.ts";

export interface Hired {
  agent: Agent;
  assignment: Assignment;
}

/** Puts together the agent that the job asks for, while its sandbox starts. */
export async function hire(attempt: Attempt, plan: Plan, starting: Promise<Sandbox>): Promise<Hired> {
  const { log, signal } = attempt;
  const { settings, checks } = plan;
  const [sandbox, instructions, model] = await Promise.all([
    starting,
    instructionsOf(plan),
    connectModels(attempt, settings.model),
  ]);
  const isReadOnly = settings.sandbox.mode === "read-only";
  const briefing = {
    directory: sandbox.cwd,
    checks: checks.filter((check) => !("hidden" in check && check.hidden)).map(commandOf),
    isReadOnly,
    instructions,
  };
  return {
    agent: new LoopAgent(model, PRESETS[settings.agent.preset]),
    assignment: {
      task: withCondition(settings.task, log.events),
      briefing,
      limits: settings.limits,
      sandbox,
      log,
      signal,
    },
  };
}

/** The root's, then those of the job's directory. */
async function instructionsOf({ baseTree, settings }: Plan): Promise<string[]> {
  const files = [...new Set([".", settings.directory])].flatMap(
    (folder) =>
      ["AGENTS.md", "CLAUDE.md"].map((name) => posix.join(folder, name)).find((path) => baseTree.entries.has(path)) ??
      [],
  );
  return (await baseTree.readAll(files)).flatMap((text) => text?.replaceAll("\r\n", "\n").trim() || []);
}

import { posix } from "node:path";
import type { Agent, Assignment } from "../runtime/agent.ts";
import { LoopAgent } from "../runtime/loop.ts";
import { PRESETS } from "../runtime/presets.ts";
import { connectModel } from "../runtime/providers/connect.ts";
import { resolveEndpoint } from "../runtime/providers/endpoint.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Plan } from "./plan.ts";
import type { Attempt } from "./services.ts";

export interface Hired {
  agent: Agent;
  assignment: Assignment;
}

/** Puts together the agent that the job asks for, while its sandbox starts. */
export async function hire(attempt: Attempt, plan: Plan, starting: Promise<Sandbox>): Promise<Hired> {
  const { services, job, log, signal } = attempt;
  const { settings, checks } = plan;
  const [sandbox, instructions, model] = await Promise.all([
    starting,
    instructionsOf(plan),
    (async () => connectModel(resolveEndpoint(settings.model, services.config, services.env), job.id))(),
  ]);
  const isReadOnly = settings.sandbox.mode === "read-only";
  const briefing = { directory: sandbox.cwd, checks: checks.map((check) => check.run), isReadOnly, instructions };
  return {
    agent: new LoopAgent(model, PRESETS[settings.agent.preset]),
    assignment: { task: settings.task, briefing, limits: settings.limits, sandbox, log, signal },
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

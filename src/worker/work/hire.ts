import { posix } from "node:path";
import { commandOf } from "../../domain/check.ts";
import { modelNamesOf } from "../../domain/provider.ts";
import type { JobSettings } from "../../domain/settings.ts";
import type { Agent, Assignment } from "../../runtime/agent.ts";
import { LoopAgent } from "../../runtime/loop.ts";
import type { Model } from "../../runtime/model.ts";
import { PLUGGED_AGENTS } from "../../runtime/plugged.ts";
import { BUILT_IN_TOOLS, type Kit, toolsOf } from "../../runtime/presets.ts";
import type { Briefing } from "../../runtime/prompt.ts";
import {
  install,
  installUsed,
  operatorSkills,
  repositorySkills,
  SKILL_FILE,
  type Skill,
} from "../../runtime/skills.ts";
import { type Staffing, staffingOf } from "../../runtime/staffing.ts";
import type { Tool } from "../../runtime/tools/tool.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { withCondition } from "../prepare/condition.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import { shellOf } from "./early-start.ts";
import { connectModels } from "./models.ts";

export interface Hired {
  agent: Agent;
  assignment: Assignment;
}

/** Puts together the agent that the job asks for, while its sandbox starts. Only MCP and ACP wait for that. */
export async function hire(attempt: Attempt, plan: Plan, starting: Promise<Sandbox>): Promise<Hired> {
  const { settings } = plan;
  const { acp, plugin, subagentModel } = settings.agent;
  // An outside agent is set up for one protocol, so of a list it gets the first.
  const choice = acp ? modelNamesOf(settings.model)[0] : settings.model;
  const [equipment, model] = await Promise.all([equip(attempt, plan, starting), connectModels(attempt, choice)]);
  const { assignment, skills, servers } = equipment;
  if (!acp) {
    // By default the one in force, so that a child's outage does not move its parent along a list.
    const childModel = (): Promise<Model> => connectModels(attempt, subagentModel ?? model.name);
    const tools = toolsOf(equipment.preset, await kitOf(attempt, equipment, starting, childModel));
    return { agent: plugin ? PLUGGED_AGENTS.need(plugin)(model, tools) : new LoopAgent(model, tools), assignment };
  }
  const { AcpAgent } = await import("../../runtime/acp/agent.ts");
  await Promise.all(skills.map((skill) => install(skill, assignment.sandbox)));
  const programs = servers.flatMap(({ name, place }) => (place.kind === "sandbox" ? [[name, place.program]] : []));
  const agent = new AcpAgent(acp, model, Object.fromEntries(programs), await starting, attempt.services.redactor);
  return { agent, assignment };
}

/** Every tool that the job's agent or its subagents could have. */
export async function toolsWithoutModel(
  attempt: Attempt,
  plan: Plan,
  sandbox: Sandbox,
): Promise<{ tools: Tool[]; assignment: Assignment }> {
  const starting = Promise.resolve(sandbox);
  const equipment = await equip(attempt, plan, starting);
  const { preset, assignment } = equipment;
  const kit = await kitOf(attempt, equipment, starting, () => Promise.reject(new Error("There is no model")));
  const direct = { tools: BUILT_IN_TOOLS.concat(preset.tools).filter((name) => name !== "script") };
  return { tools: [...toolsOf(preset, kit), ...toolsOf(direct, kit)], assignment };
}

interface Equipment extends Staffing {
  assignment: Assignment;
  skills: Skill[];
}

async function equip(attempt: Attempt, plan: Plan, starting: Promise<Sandbox>): Promise<Equipment> {
  const { services, log, signal } = attempt;
  const { settings, checks } = plan;
  const sandbox = shellOf(starting, plan);
  const [instructions, skills] = await Promise.all([instructionsOf(plan), skillsOf(attempt, plan)]);
  const staffing = staffingOf(settings, services.config, services.env);
  const briefing: Briefing = {
    directory: sandbox.cwd,
    checks: checks.filter((check) => !("hidden" in check && check.hidden)).map(commandOf),
    isReadOnly: settings.sandbox.mode === "read-only",
    notes: [...notesOn(settings), staffing.preset.instructions ?? []].flat(),
    instructions,
  };
  const task = withCondition(settings.task, log.events);
  const { limits, operatorHosts } = settings;
  const commandsActOutside =
    settings.sandbox.mode === "danger-full-access" || [...settings.sandbox.allowHosts, ...operatorHosts].length > 0;
  return { ...staffing, skills, assignment: { task, briefing, limits, sandbox, commandsActOutside, log, signal } };
}

async function kitOf(
  attempt: Attempt,
  equipment: Equipment,
  starting: Promise<Sandbox>,
  subagentModel: Kit["subagentModel"],
): Promise<Kit> {
  const { assignment, skills, servers } = equipment;
  const { sandbox, log, signal } = assignment;
  await installUsed(skills, log.events, sandbox);
  const client = servers.length > 0 ? await import("../../runtime/mcp/tools.ts") : undefined;
  const mcp = (await client?.mcpTools(servers, await starting, attempt.services.redactor, signal)) ?? [];
  return { assignment, skills, mcp, subagentModel };
}

function notesOn({ agent, services = {} }: JobSettings): string[] {
  const running = Object.entries(services).map(([name, { port }]) => `${name} on 127.0.0.1:${port}`);
  return [
    ...(agent.test ? [`While you work, test with \`${agent.test}\`, which is faster than the full check.`] : []),
    ...(running.length > 0 ? [`These services are running: ${running.join(", ")}.`] : []),
  ];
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

/** The base commit's, then the operator's. */
async function skillsOf({ services, log }: Attempt, { baseTree }: Plan): Promise<Skill[]> {
  const paths = baseTree.paths(SKILL_FILE);
  const [texts, operators] = await Promise.all([baseTree.readAll(paths), operatorSkills(services.config.skills)]);
  const files = paths.map((path, index): [string, string | undefined] => [path, texts[index]]);
  return [...repositorySkills(files, (text) => void log.append({ type: "job.note", data: { text } })), ...operators];
}

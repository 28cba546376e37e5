import type { AgentSettings } from "../domain/agent.ts";
import type { Config } from "../domain/config.ts";
import { InputError } from "../domain/errors.ts";
import { nearest } from "../domain/parse.ts";
import type { Preset } from "../domain/toolset.ts";
import type { Assignment } from "./agent.ts";
import type { Model } from "./model.ts";
import { PLUGGED_TOOLS } from "./plugged.ts";
import { type Skill, skillTool } from "./skills.ts";
import { delegateTool } from "./subagents.ts";
import { bash } from "./tools/bash.ts";
import { findTools, isLarge, offer } from "./tools/catalogue.ts";
import { edit, read, write } from "./tools/files.ts";
import { giveUp } from "./tools/give-up.ts";
import { plan } from "./tools/plan.ts";
import { scriptTool } from "./tools/script.ts";
import { search } from "./tools/search.ts";
import type { Tool } from "./tools/tool.ts";

const STANDARD = ["bash", "read", "edit", "write", "skill"];

const PRESETS: Record<string, Preset> = {
  minimal: { tools: ["bash"] },
  standard: { tools: STANDARD },
  full: { tools: [...STANDARD, "plan", "delegate"] },
  code: { tools: [...STANDARD, "script"] },
};

const WORKING_TOOLS = [bash, read, edit, write, search];
export const BUILT_IN_TOOLS = [
  ...STANDARD,
  "search",
  "plan",
  "delegate",
  "script",
  "give_up",
  "find_tools",
  "use_tool",
];

/** What a job's tools are made from. */
export interface Kit {
  assignment: Assignment;
  skills: Skill[];
  mcp: Tool[];
  subagentModel(): Promise<Model>;
}

/** The job's preset with its own `tools` added. Throws an `InputError` for a name that is not known. */
export function presetOf(agent: AgentSettings, config: Config): Preset {
  const presets = new Map(Object.entries({ ...PRESETS, ...config.presets }));
  const preset = presets.get(agent.preset);
  if (!preset) throw unknown("agent.preset: there is no preset", agent.preset, [...presets.keys()]);
  const tools = [...new Set([...preset.tools, ...(agent.tools ?? [])])];
  const known = [...BUILT_IN_TOOLS, ...PLUGGED_TOOLS.keys()];
  const stranger = tools.find((name) => !known.includes(name));
  if (stranger) throw unknown("There is no tool", stranger, known);
  return { ...preset, tools };
}

/** What the model is offered. A capability that the job has no use for is not among it. */
export function toolsOf({ tools: names }: Preset, { assignment, skills, mcp, subagentModel }: Kit): Tool[] {
  const working = [...WORKING_TOOLS, ...PLUGGED_TOOLS.values()].filter((tool) => names.includes(tool.definition.name));
  const direct = [...working, ...offer(mcp)];
  const scripted = (): Tool[] =>
    isLarge(mcp)
      ? [scriptTool([...working, ...mcp], working, assignment.log), findTools(mcp)]
      : [scriptTool([...working, ...mcp], [...working, ...mcp], assignment.log)];
  return [
    ...(names.includes("script") ? scripted() : direct),
    ...(names.includes("skill") && skills.length > 0 ? [skillTool(skills)] : []),
    ...(names.includes("plan") ? [plan] : []),
    ...(names.includes("delegate") ? [delegateTool(assignment, subagentModel, direct)] : []),
    giveUp,
  ];
}

function unknown(what: string, name: string, known: string[]): InputError {
  return new InputError(`${what} "${name}"; did you mean "${nearest(name, known)}"?`);
}

import { Plugged } from "../domain/plugged.ts";
import type { Agent } from "./agent.ts";
import type { Model } from "./model.ts";
import type { Adapter } from "./providers/adapter.ts";
import type { Tool } from "./tools/tool.ts";

/** `tools` are those of the job's preset. */
export type AgentFactory = (model: Model, tools: Tool[]) => Agent;

export const PLUGGED_TOOLS = new Plugged<Tool>("tool");
export const PLUGGED_PROVIDERS = new Plugged<Adapter>("provider");
export const PLUGGED_AGENTS = new Plugged<AgentFactory>("agent");

// What a plugin's author imports, as "pullwright/plugin".
import type { z } from "zod";
import type { ForgeFactory } from "../forge/plugged.ts";
import type { CheckRunner } from "../gate/plugged.ts";
import type { AgentFactory } from "../runtime/plugged.ts";
import type { Adapter } from "../runtime/providers/adapter.ts";
import type { defineTool, Tool } from "../runtime/tools/tool.ts";
import type { BackendFactory } from "../sandbox/plugged.ts";

export type { Forge } from "../forge/forge.ts";
export type { Agent } from "../runtime/agent.ts";
export type { SandboxBackend } from "../sandbox/backend.ts";
export type { Adapter, CheckRunner, Tool };

export interface Additions {
  tools?: Tool[];
  providers?: Record<string, Adapter>;
  agents?: Record<string, AgentFactory>;
  checks?: Record<string, CheckRunner>;
  forges?: Record<string, ForgeFactory>;
  sandboxes?: Record<string, BackendFactory>;
}

/** A plugin module's default export. It is handed what it needs, so it can be one file with nothing installed. */
export type Plugin = (kit: { defineTool: typeof defineTool; z: typeof z }) => Additions | Promise<Additions>;

import type { AgentSettings } from "../domain/agent.ts";
import { bash } from "./tools/bash.ts";
import { edit, read, write } from "./tools/files.ts";
import { giveUp } from "./tools/give-up.ts";
import type { Tool } from "./tools/tool.ts";

export const PRESETS: Record<AgentSettings["preset"], Tool[]> = {
  minimal: [bash, giveUp],
  standard: [bash, read, edit, write, giveUp],
};

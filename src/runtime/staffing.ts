import type { Config, Environment } from "../domain/config.ts";
import { InputError } from "../domain/errors.ts";
import type { JobSettings } from "../domain/settings.ts";
import type { Preset } from "../domain/toolset.ts";
import { type ServerSpec, serversOf } from "./mcp/servers.ts";
import { PLUGGED_AGENTS } from "./plugged.ts";
import { presetOf } from "./presets.ts";
import { resolveEndpoint } from "./providers/endpoint.ts";

export interface Staffing {
  preset: Preset;
  servers: ServerSpec[];
}

/** What a job's `agent` settings come to. Throws an `InputError` for any that could not be honoured. */
export function staffingOf(settings: JobSettings, config: Config, env: Environment): Staffing {
  const { agent } = settings;
  const preset = presetOf(agent, config);
  if (agent.plugin && agent.acp) throw new InputError('agent takes either "plugin" or "acp".');
  if (agent.plugin) PLUGGED_AGENTS.need(agent.plugin);
  const servers = serversOf(settings, config, env);
  if (agent.subagentModel) resolveEndpoint(agent.subagentModel, config, env);
  const beyond =
    agent.acp && servers.find(({ place, allowLists }) => place.kind !== "sandbox" || allowLists.length > 0);
  if (beyond) {
    throw new InputError(
      `agent.mcp.${beyond.name}: an ACP agent starts its servers itself, so each needs a "command" and can have no "tools".`,
    );
  }
  return { preset, servers };
}

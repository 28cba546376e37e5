import type { Config, Environment } from "../../domain/config.ts";
import { InputError } from "../../domain/errors.ts";
import { locateRepo } from "../../domain/repo.ts";
import { type JobSettings, matchesRepo } from "../../domain/settings.ts";
import type { Program, TrustedMcpServer } from "../../domain/toolset.ts";

const DEFAULT_TIMEOUT_SECONDS = 120;

/** Where a server is. Only a job's own `url` is held to the rules for private addresses. */
export type Place =
  | { kind: "sandbox"; program: Program }
  | { kind: "worker"; program: Program; secrets: Record<string, string> }
  | { kind: "http"; url: string; token?: string; operatorHosts?: string[] };

export interface ServerSpec {
  name: string;
  place: Place;
  /** A tool must match each of these lists. */
  allowLists: string[][];
  timeoutMs: number;
}

/** The servers that a job asks for. Throws an `InputError` for one that it cannot have. */
export function serversOf(settings: JobSettings, config: Config, env: Environment): ServerSpec[] {
  return Object.entries(settings.agent.mcp ?? {}).flatMap(([name, entry]) => {
    if (entry === false) return [];
    const own = entry === true ? {} : entry;
    const trusted = own.command || own.url ? undefined : trustedServer(name, settings, config);
    const place: Place = trusted
      ? trustedPlace(name, trusted, env)
      : own.url
        ? { kind: "http", url: own.url, operatorHosts: settings.operatorHosts }
        : { kind: "sandbox", program: own as Program };
    return {
      ...{ name, place },
      allowLists: [own.tools, trusted?.tools].filter((list) => list !== undefined),
      timeoutMs: (own.timeoutSeconds ?? trusted?.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS) * 1000,
    };
  });
}

function trustedServer(name: string, { repo }: JobSettings, config: Config): TrustedMcpServer {
  const server = Object.hasOwn(config.mcpServers, name) ? config.mcpServers[name] : undefined;
  if (!server) {
    throw new InputError(
      `agent.mcp.${name}: give it a "command" or "url", or have the operator add mcpServers.${name}.`,
    );
  }
  if (server.repos?.some((pattern) => matchesRepo(pattern, locateRepo(repo, config.forges))) === false) {
    throw new InputError(
      `agent.mcp.${name}: ${repo} may not use it. The operator adds it to mcpServers.${name}.repos.`,
    );
  }
  return server;
}

function trustedPlace(name: string, server: TrustedMcpServer, env: Environment): Place {
  const secret = (variable: string): string => {
    const value = env[variable]?.trim();
    if (!value) throw new InputError(`mcpServers.${name} needs a credential. Set ${variable} where the worker runs.`);
    return value;
  };
  if (server.url) return { kind: "http", url: server.url, token: server.tokenEnv && secret(server.tokenEnv) };
  const secrets = Object.fromEntries(server.secrets?.map((variable) => [variable, secret(variable)]) ?? []);
  return { kind: "worker", program: server as Program, secrets };
}

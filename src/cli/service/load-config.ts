import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Config } from "../../domain/config.ts";
import { ForgeConfig } from "../../domain/forge.ts";
import { parseInput } from "../../domain/parse.ts";
import { Redactor } from "../../domain/redactor.ts";
import { SandboxKind } from "../../domain/sandbox.ts";
import { secretVariable } from "../../forge/forges.ts";
import { providersOf } from "../../runtime/providers/endpoint.ts";
import { homeFolder } from "../home.ts";
import { readYaml } from "../read-yaml.ts";

const GITHUB = ForgeConfig.parse({ tokenEnv: "GITHUB_TOKEN" });

export function configFile(): string {
  return process.env.PULLWRIGHT_CONFIG || join(homeFolder(), "config.yaml");
}

/** The operator's config file, with what the environment adds to it. */
export async function loadConfig({ mustExist = false } = {}): Promise<Config> {
  const { PULLWRIGHT_CONFIG, PULLWRIGHT_SANDBOX, GITHUB_TOKEN } = process.env;
  const file = configFile();
  const config = mustExist || PULLWRIGHT_CONFIG || existsSync(file) ? await readYaml(Config, file) : Config.parse({});

  config.skills = config.skills.map((path) => resolve(dirname(file), path));
  config.plugins = config.plugins.map((path) => resolve(dirname(file), path));
  if (config.plugins.length > 0) await (await import("./load-plugins.ts")).loadPlugins(config.plugins);
  if (PULLWRIGHT_SANDBOX) {
    config.sandbox.kind = parseInput(
      SandboxKind,
      PULLWRIGHT_SANDBOX.trim().toLowerCase(),
      () => "PULLWRIGHT_SANDBOX: ",
    );
  }
  // GITHUB_TOKEN goes to another host only if the operator says so.
  const github = Object.values(config.forges).find((forge) => forge.url === GITHUB.url);
  if (github && !github.app) github.tokenEnv ??= GITHUB.tokenEnv;
  if (!github && GITHUB_TOKEN) config.forges.github ??= GITHUB;
  return config;
}

export function redactorFor(config: Config, redactor = new Redactor()): Redactor {
  const variables = [
    "PULLWRIGHT_TOKEN",
    GITHUB.tokenEnv,
    ...Object.values(providersOf(config)).map((provider) => provider.apiKeyEnv),
    ...Object.values(config.registries).map((registry) => registry.tokenEnv),
    ...Object.values(config.mcpServers).flatMap(({ tokenEnv, secrets = [] }) => [tokenEnv, ...secrets]),
    ...Object.values(config.forges).map(secretVariable),
    ...Object.values(config.notify).flatMap(({ urlEnv, secretEnv }) => [urlEnv, secretEnv]),
  ];
  for (const name of variables) redactor.add(process.env[name ?? ""]?.trim());
  // The whole URL, because a password such as "postgres" is also an ordinary word.
  for (const url of [process.env.DATABASE_URL, process.env.REDIS_URL]) if (url?.includes("@")) redactor.add(url);
  return redactor;
}

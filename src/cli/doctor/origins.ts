import { existsSync } from "node:fs";
import { z } from "zod";
import type { Config } from "../../domain/config.ts";
import { DEFAULTS, mergeLayers } from "../../domain/settings.ts";
import { providersOf } from "../../runtime/providers/endpoint.ts";
import { readYaml } from "../read-yaml.ts";
import { configFile } from "../service/load-config.ts";

export interface Setting {
  key: string;
  value: unknown;
  origin: string;
}

/** Every value in force. The config names secrets and holds none, so all of it can be shown. */
export async function settingsInForce(config: Config, env: NodeJS.ProcessEnv): Promise<Setting[]> {
  const file = configFile();
  const written = new Map(leavesOf(existsSync(file) ? await readYaml(z.unknown(), file) : {}));
  const providers = Object.entries(providersOf(config)).filter(
    ([name, { apiKeyEnv = "" }]) => name in config.providers || env[apiKeyEnv],
  );
  const inForce = {
    ...config,
    providers: Object.fromEntries(providers),
    defaults: mergeLayers(DEFAULTS, config.defaults),
  };
  const originOf = (key: string, value: unknown): string => {
    if (key === "sandbox.kind" && env.PULLWRIGHT_SANDBOX) return "$PULLWRIGHT_SANDBOX";
    if (written.has(key)) return file;
    if (key.startsWith("providers.")) return "built in";
    return key.startsWith("forges.") && value === "GITHUB_TOKEN" && env.GITHUB_TOKEN ? "$GITHUB_TOKEN" : "default";
  };
  const image = env.PULLWRIGHT_IMAGE
    ? [{ key: "image", value: env.PULLWRIGHT_IMAGE, origin: "$PULLWRIGHT_IMAGE" }]
    : [];
  return [...leavesOf(inForce).map(([key, value]) => ({ key, value, origin: originOf(key, value) })), ...image];
}

function leavesOf(value: unknown, path: string[] = []): [string, unknown][] {
  if (value === undefined) return [];
  if (value?.constructor !== Object) return [[path.join("."), value]];
  return Object.entries(value as object).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

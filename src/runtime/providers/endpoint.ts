import type { Config, Environment } from "../../domain/config.ts";
import { InputError } from "../../domain/errors.ts";
import { nearest } from "../../domain/parse.ts";
import type { PluginRef } from "../../domain/plugged.ts";
import {
  type Dialect,
  type ModelChoice,
  type ModelConfig,
  modelNamesOf,
  type Protocol,
} from "../../domain/provider.ts";
import { mergeLayers } from "../../domain/settings.ts";
import { BUILT_IN_PROVIDERS, type BuiltInProvider } from "./built-in.ts";

const DEFAULT_STALL_SECONDS = 240;

/** One model at one provider, with the built-in and the operator's settings applied. */
export interface Endpoint extends Omit<ModelConfig, "dialect"> {
  /** `provider/model`. */
  name: string;
  /** As the provider knows it. */
  modelId: string;
  protocol: Protocol | PluginRef;
  baseUrl: string;
  apiKeyEnv?: string;
  apiKey?: string;
  catalogue?: string;
  dialect: Dialect;
  stallMs: number;
}

export function providersOf(config: Config): Record<string, BuiltInProvider> {
  return mergeLayers(BUILT_IN_PROVIDERS, config.providers);
}

/** Throws an `InputError` that names the fix if the model cannot be called. Of a list it takes the first. */
export function resolveEndpoint(choice: ModelChoice | undefined, config: Config, env: Environment): Endpoint {
  const providers = new Map(Object.entries(providersOf(config)));
  const name = modelNamesOf(choice)[0] ?? defaultModel(providers, env);
  const [providerName = "", modelId = ""] = name.split(/\/(.*)/);
  const provider = providers.get(providerName);
  if (!provider) {
    const hint = nearest(providerName, [...providers.keys()]);
    throw new InputError(
      `There is no provider "${providerName}"; did you mean "${hint}"? Add your own under "providers".`,
    );
  }
  const { protocol, baseUrl, apiKeyEnv, catalogue, stallSeconds = DEFAULT_STALL_SECONDS } = provider;
  if (!protocol || !baseUrl) throw new InputError(`providers.${providerName} needs both "protocol" and "baseUrl".`);
  const apiKey = apiKeyEnv && env[apiKeyEnv]?.trim();
  if (apiKeyEnv && !apiKey) throw new InputError(`${name} needs an API key. Set ${apiKeyEnv} where the worker runs.`);
  const model = new Map(Object.entries(provider.models ?? {})).get(modelId);
  const dialect = { ...provider.dialect, ...model?.dialect };
  return {
    ...model,
    name,
    modelId,
    protocol,
    baseUrl,
    apiKeyEnv,
    apiKey,
    catalogue,
    dialect,
    stallMs: stallSeconds * 1000,
  };
}

function defaultModel(providers: Map<string, BuiltInProvider>, env: Environment): string {
  for (const [name, { apiKeyEnv = "", defaultModel }] of providers) {
    if (defaultModel && env[apiKeyEnv]) return `${name}/${defaultModel}`;
  }
  const keys = [...providers.values()].flatMap((provider) => (provider.defaultModel && provider.apiKeyEnv) || []);
  throw new InputError(
    `No model is set. Set one of ${keys.join(", ")}, or name a model with --model or in the config.`,
  );
}

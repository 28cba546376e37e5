import type { Environment } from "../domain/config.ts";
import { InputError } from "../domain/errors.ts";
import type { ForgeConfig } from "../domain/forge.ts";
import type { Redactor } from "../domain/redactor.ts";
import type { Forge } from "./forge.ts";

/** The configured forges, each loaded when it is first used. */
export class Forges {
  readonly #configs: Record<string, ForgeConfig>;
  readonly #env: Environment;
  readonly #redactor: Redactor;
  readonly #opened = new Map<string, Promise<Forge>>();

  constructor(configs: Record<string, ForgeConfig>, env: Environment, redactor: Redactor) {
    this.#configs = configs;
    this.#env = env;
    this.#redactor = redactor;
  }

  get(name: string): Promise<Forge> {
    const config = this.#configs[name] as ForgeConfig;
    const forge =
      this.#opened.get(name) ??
      import("./github.ts").then(({ GitHub }) => new GitHub(config, this.#secret(name), this.#redactor));
    this.#opened.set(name, forge);
    return forge;
  }

  /** Throws unless we could publish there. */
  requireCredential(name: string): void {
    if (this.#secret(name)) return;
    const variable = secretVariable(this.#configs[name] as ForgeConfig);
    const fix = variable ? `Set ${variable} where the worker runs` : `Add tokenEnv or app to forges.${name}`;
    throw new InputError(`The forge "${name}" has no credential. ${fix}.`);
  }

  #secret(name: string): string | undefined {
    return this.#env[secretVariable(this.#configs[name] as ForgeConfig) ?? ""]?.trim() || undefined;
  }
}

export function secretVariable(config: ForgeConfig): string | undefined {
  return config.app?.privateKeyEnv ?? config.tokenEnv;
}

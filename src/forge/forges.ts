import type { Environment } from "../domain/config.ts";
import { InputError } from "../domain/errors.ts";
import type { ForgeConfig } from "../domain/forge.ts";
import type { Redactor } from "../domain/redactor.ts";
import type { Forge } from "./forge.ts";
import { PLUGGED_FORGES } from "./plugged.ts";

type ForgeClass = new (config: ForgeConfig, secret: string | undefined, redactor: Redactor) => Forge;

const KINDS: Record<ForgeConfig["kind"], () => Promise<ForgeClass>> = {
  github: async () => (await import("./github.ts")).GitHub,
  gitea: async () => (await import("./gitea.ts")).Gitea,
  gitlab: async () => (await import("./gitlab.ts")).GitLab,
};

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
    for (const { webhookSecretEnv } of Object.values(configs)) redactor.add(this.secretIn(webhookSecretEnv));
  }

  get(name: string): Promise<Forge> {
    return this.#opened.getOrInsertComputed(name, () => this.#open(this.#configs[name] as ForgeConfig));
  }

  /** Throws unless we could publish there. */
  requireCredential(name: string): void {
    const variable = secretVariable(this.#configs[name] as ForgeConfig);
    if (this.secretIn(variable)) return;
    const fix = variable ? `Set ${variable} where the worker runs` : `Add tokenEnv or app to forges.${name}`;
    throw new InputError(`The forge "${name}" has no credential. ${fix}.`);
  }

  secretIn(variable: string | undefined): string | undefined {
    return this.#env[variable ?? ""]?.trim() || undefined;
  }

  async #open(config: ForgeConfig): Promise<Forge> {
    const secret = this.secretIn(secretVariable(config));
    if (config.plugin) return PLUGGED_FORGES.need(config.plugin)(config, secret, this.#redactor);
    return new (await KINDS[config.kind]())(config, secret, this.#redactor);
  }
}

export function secretVariable(config: ForgeConfig): string | undefined {
  return config.app?.privateKeyEnv ?? config.tokenEnv;
}

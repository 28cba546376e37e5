import { stat } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { z } from "zod";
import type { Config } from "../../domain/config.ts";
import { InputError } from "../../domain/errors.ts";
import { locateRepo } from "../../domain/repo.ts";
import { resolveSettings } from "../../domain/settings.ts";
import { sampleRequest, syncAutomations } from "../../queue/automations.ts";
import type { JobQueue } from "../../queue/queue.ts";
import { addressOf } from "../../scheduler/courier.ts";
import { readYaml } from "../read-yaml.ts";
import { checkRunnable } from "./admission.ts";
import { configFile, loadConfig, redactorFor } from "./load-config.ts";
import type { Role } from "./start.ts";

export const CONFIG_POLL_MS = 500;

/** The keys that are read anew at each use. The rest shaped something when the process started. */
const LIVE_KEYS: (keyof Config)[] = [
  ...(["automations", "budget", "notify"] as const),
  ...(["model", "providers", "defaults", "repos", "ceilings", "author", "presets", "mcpServers", "skills"] as const),
];

/** Keeps a process's config, and the automations in the database, the same as the file. */
export class LiveConfig {
  /** Why the file is not wholly in force, if it is not. */
  problem: string | null = null;
  readonly #queue: JobQueue;
  readonly #roles: Role[];
  readonly #logger: Logger;
  readonly #file = configFile();
  #handled: string;
  #seen: string;

  /** `stamp` was taken before the running config was read, so that no edit falls between the two. */
  constructor(queue: JobQueue, roles: Role[], logger: Logger, stamp: string) {
    this.#queue = queue;
    this.#roles = roles;
    this.#logger = logger;
    this.#handled = stamp;
    this.#seen = stamp;
  }

  async start(): Promise<void> {
    await this.#check(this.#queue.config);
    await this.#sync();
  }

  /** Looks at the file itself, since file events miss mounted volumes and swapped links. */
  async poll(): Promise<void> {
    const stamp = await configStamp();
    // An editor may have emptied the file and not yet written it.
    const isSettled = stamp === this.#seen;
    this.#seen = stamp;
    if (!isSettled || stamp === this.#handled) return;
    try {
      await this.#reload();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.problem = this.#queue.redactor.text(
        `The edit was refused, and the config before it stays in force. ${error.message}`,
      );
      this.#logger.error({ problem: error.message }, "The config was refused; the running one stays in force");
    }
    this.#handled = stamp;
  }

  async #reload(): Promise<void> {
    const { config, redactor } = this.#queue;
    const next = await loadConfig({ mustExist: true });
    await this.#check(next);
    redactorFor(next, redactor);
    Object.assign(config, Object.fromEntries(LIVE_KEYS.map((key) => [key, next[key]])));
    await this.#sync();
    const keys = Object.keys({ ...config, ...next }) as (keyof Config)[];
    const waiting = keys.filter((key) => !isDeepStrictEqual(config[key], next[key]));
    this.problem = waiting.length > 0 ? `The edit to ${waiting.join(" and ")} takes effect after a restart.` : null;
    if (this.problem) this.#logger.warn({ keys: waiting }, "Part of the config takes effect after a restart");
    this.#logger.info("The config was reloaded");
  }

  /** A worker's file need not hold the automations, so it has no say in them. */
  async #sync(): Promise<void> {
    const { db, config } = this.#queue;
    if (this.#roles.some((role) => role !== "worker")) await syncAutomations(db, config.automations);
  }

  /** What the schema cannot see: an entry that clashes with the rest of the file, or lacks its variable. */
  async #check(config: Config): Promise<void> {
    for (const [name, definition] of Object.entries(config.automations)) {
      await this.#at(["automations", name], () => {
        const request = sampleRequest({ name, definition }, config.forges);
        if (request)
          checkRunnable(resolveSettings(request, locateRepo(request.repo, config.forges), config), config, undefined);
      });
    }
    for (const [name, receiver] of this.#roles.includes("scheduler") ? Object.entries(config.notify) : []) {
      await this.#at(["notify", name], () => addressOf(receiver, process.env));
    }
  }

  async #at(path: string[], check: () => unknown): Promise<void> {
    try {
      check();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      // Read again under a schema that refuses just that place, which gives the error its line.
      await readYaml(
        z.unknown().refine(() => false, { path, error: error.message }),
        this.#file,
      );
    }
  }
}

/** Differs whenever the file does. */
export function configStamp(): Promise<string> {
  return stat(configFile()).then(
    ({ ino, size, mtimeMs, ctimeMs }) => [ino, size, mtimeMs, ctimeMs].join(),
    () => "unreadable",
  );
}

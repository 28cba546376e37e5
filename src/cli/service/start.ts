import { hostname } from "node:os";
import { join } from "node:path";
import { type Logger, pino } from "pino";
import { createApi } from "../../api/server.ts";
import type { Config } from "../../domain/config.ts";
import { InputError, messageOf } from "../../domain/errors.ts";
import type { Redactor } from "../../domain/redactor.ts";
import { MB } from "../../domain/size-limits.ts";
import { Forges } from "../../forge/forges.ts";
import type { JobQueue } from "../../queue/queue.ts";
import type { SandboxBackend } from "../../sandbox/backend.ts";
import { chooseBackend } from "../../sandbox/choose-backend.ts";
import { Notifications } from "../../store/notifications.ts";
import { startWorker } from "../../worker/worker.ts";
import { Snapshots } from "../../workspace/snapshots.ts";
import { adminToken, createHome } from "../home.ts";
import { VERSION } from "../version.ts";
import { checkRunnable } from "./admission.ts";
import { Closers } from "./closers.ts";
import { loadConfig, redactorFor } from "./load-config.ts";
import { openStorage, type StorageUrls } from "./storage.ts";

export interface Service {
  url: string;
  token: string;
  logger: Logger;
  stop(): Promise<void>;
}

interface ServiceOptions extends StorageUrls {
  host: string;
  port: number;
  /** A command's service runs only the jobs sent through it, and logs to a file. */
  isCommand: boolean;
}

export function startForCommand(): Promise<Service> {
  return startService({ host: "127.0.0.1", port: 0, isCommand: true });
}

/** Wires the rooms together: the API and a worker, on one store. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const closers = new Closers();
  try {
    return { ...(await wire(options, closers)), stop: () => closers.closeAll() };
  } catch (error) {
    await closers.closeAll();
    throw error;
  }
}

async function wire(options: ServiceOptions, closers: Closers): Promise<Omit<Service, "stop">> {
  const [home, config, token] = [createHome(), await loadConfig(), adminToken()];
  const redactor = redactorFor(config);
  redactor.add(token);
  const logger = createLogger(redactor, options.isCommand ? join(home, "commands.log") : undefined);
  await honourProxy();

  // Reading jobs needs no sandbox, so for a command its absence is an error only once a job is submitted.
  const backend = await chooseBackend(config.sandbox, home).catch((error: Error) => {
    if (options.isCommand) return error;
    throw error;
  });
  const { db, delivery } = await openStorage(home, options, logger, closers);
  const notifications = closers.add(await Notifications.open(db), (opened) => opened.close());
  const forges = new Forges(config.forges, process.env, redactor);
  const queue: JobQueue = {
    ...{ db, delivery, config, redactor },
    ownJobs: options.isCommand ? new Set() : undefined,
    admit(settings) {
      if (backend instanceof Error) throw backend;
      checkRunnable(settings, config, forges);
    },
  };

  const api = await createApi({ queue, notifications, adminToken: token, version: VERSION, logger });
  closers.add(api, () => api.close());
  const url = await api.listen({ host: options.host, port: options.port }).catch((cause) => {
    throw new InputError(`Could not listen: ${messageOf(cause)}. Choose another --host or --port.`, { cause });
  });

  if (!(backend instanceof Error)) {
    const worker = startWorker({
      ...{ config, db, queue, notifications, forges, backend, redactor, logger, env: process.env },
      name: `${hostname()}:${process.pid}`,
      snapshots: snapshotsIn(home, backend, config),
      mirrorsFolder: join(home, "mirrors"),
      publicUrl: config.publicUrl ?? (options.isCommand ? undefined : url),
    });
    closers.add(worker, () => worker.stop());
  }
  return { url, token, logger };
}

function snapshotsIn(home: string, backend: SandboxBackend, config: Config): Snapshots {
  return new Snapshots(join(home, "snapshots"), backend, config.sandbox.snapshotsMb * MB);
}

function createLogger(redactor: Redactor, file: string | undefined): Logger {
  const level = process.env.PULLWRIGHT_LOG || (file ? "warn" : "info");
  if (level !== "silent" && !(level in pino.levels.values))
    throw new InputError("PULLWRIGHT_LOG must be debug, info, warn or error.");
  const hooks = { streamWrite: (line: string) => redactor.text(line) };
  return pino({ level, hooks }, pino.destination({ dest: file ?? 1, mode: 0o600, sync: true }));
}

/** Node's fetch ignores the proxy variables, and models and forges are reached with it. */
async function honourProxy(): Promise<void> {
  const { HTTP_PROXY, HTTPS_PROXY, http_proxy, https_proxy, NO_PROXY, no_proxy } = process.env;
  if (!(HTTP_PROXY || HTTPS_PROXY || http_proxy || https_proxy)) return;
  const { EnvHttpProxyAgent, setGlobalDispatcher } = await import("undici");
  setGlobalDispatcher(new EnvHttpProxyAgent({ noProxy: `${no_proxy ?? NO_PROXY ?? ""},localhost,127.0.0.1,[::1]` }));
}

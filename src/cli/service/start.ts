import { hostname } from "node:os";
import { join } from "node:path";
import { type Logger, pino } from "pino";
import type { Config } from "../../domain/config.ts";
import { InputError } from "../../domain/errors.ts";
import type { Redactor } from "../../domain/redactor.ts";
import { MB } from "../../domain/size-limits.ts";
import { Forges } from "../../forge/forges.ts";
import type { JobQueue } from "../../queue/queue.ts";
import type { SandboxBackend } from "../../sandbox/backend.ts";
import { chooseBackend } from "../../sandbox/choose-backend.ts";
import type { Database } from "../../store/database.ts";
import { Notifications, type Topic } from "../../store/notifications.ts";
import { removeOldTrajectories } from "../../store/retention.ts";
import { CHECK_IN_MS, checkIn, checkOut } from "../../store/workers.ts";
import { adminToken, createHome, knownToken } from "../home.ts";
import { VERSION } from "../version.ts";
import { checkRunnable } from "./admission.ts";
import { CONFIG_POLL_MS, configStamp, LiveConfig } from "./live-config.ts";
import { loadConfig, redactorFor } from "./load-config.ts";
import { serveProbe } from "./probe.ts";
import { repeat } from "./repeat.ts";
import { catchUpReports, connectionsOf, variablesSetHere } from "./reporting.ts";
import { openStorage, type StorageUrls } from "./storage.ts";

export type Role = "api" | "scheduler" | "worker";

const TOPICS: Record<Role, Topic[]> = { api: ["events"], scheduler: [], worker: ["cancel", "calls"] };

export interface Service {
  /** Empty, like `token`, without the role `api`. */
  url: string;
  token: string;
  logger: Logger;
  stop(): Promise<void>;
}

export interface ServiceOptions extends StorageUrls {
  /** By default, all. */
  roles?: Role[];
  host?: string;
  port?: number;
  /** Instead of the config's. */
  concurrency?: number;
  /** A command's service runs only the jobs sent through it, and logs to a file. */
  isCommand: boolean;
}

/** What the roles of one process share. Each role is given all of it. */
interface Core {
  home: string;
  config: Config;
  liveConfig: LiveConfig;
  db: Database;
  queue: JobQueue;
  notifications: Notifications;
  forges: Forges;
  redactor: Redactor;
  logger: Logger;
  closers: AsyncDisposableStack;
  /** Does a chore now and then again, `ms` after it has ended, until the process stops. A failure is logged. */
  every(name: string, ms: number, chore: (signal: AbortSignal) => Promise<unknown>): void;
}

export function startForCommand(): Promise<Service> {
  return startService({ roles: ["api", "worker"], host: "127.0.0.1", port: 0, isCommand: true });
}

/** Wires the rooms together for the roles asked for. A role's code is loaded only if it is played. */
export async function startService(options: ServiceOptions): Promise<Service> {
  // What was opened is closed again, in the opposite order, if the start fails.
  await using closers = new AsyncDisposableStack();
  const service = await wire(options, closers);
  const opened = closers.move();
  return { ...service, stop: () => opened.disposeAsync() };
}

async function wire(options: ServiceOptions, closers: AsyncDisposableStack): Promise<Omit<Service, "stop">> {
  const { roles = ["api", "scheduler", "worker"], isCommand } = options;
  const [home, stamp, config] = [createHome(), await configStamp(), await loadConfig()];
  const token = roles.includes("api") ? adminToken() : "";
  const redactor = redactorFor(config);
  redactor.add(knownToken());
  const logger = createLogger(redactor, isCommand ? join(home, "commands.log") : undefined);
  await honourProxy();

  // Reading jobs needs no sandbox, so for a command its absence is an error only once a job is submitted.
  const backend = roles.includes("worker")
    ? await chooseBackend(config.sandbox, home).catch((error: Error) => (isCommand ? error : Promise.reject(error)))
    : undefined;
  const { db, delivery } = await openStorage(home, options, logger, closers);
  const topics = roles.flatMap((role) => TOPICS[role]);
  const notifications = closers.adopt(await Notifications.open(db, topics), (opened) => opened.close());
  const forges = new Forges(config.forges, process.env, redactor);
  const queue: JobQueue = {
    ...{ db, delivery, config, redactor },
    ownJobs: isCommand ? new Set() : undefined,
    admit(settings) {
      if (backend instanceof Error) throw backend;
      checkRunnable(settings, config, backend && forges);
    },
  };
  const every: Core["every"] = (name, ms, chore) => closers.defer(repeat(name, ms, logger, chore));
  const liveConfig = new LiveConfig(queue, roles, logger, stamp);
  const core: Core = { home, config, liveConfig, db, queue, notifications, forges, redactor, logger, closers, every };

  await liveConfig.start();
  if (!isCommand) every("config", CONFIG_POLL_MS, () => liveConfig.poll());
  const url = roles.includes("api") ? await playApi(core, token, options) : "";
  if (roles.includes("scheduler")) await playScheduler(core);
  if (backend && !(backend instanceof Error)) await playWorker(core, backend, url, options);
  if (!url && options.port !== undefined) await serveProbe(queue, { host: options.host, port: options.port }, closers);
  return { url, token, logger };
}

async function playApi(core: Core, token: string, { host, port, isCommand }: ServiceOptions): Promise<string> {
  const [{ createApi }, { listen }] = await Promise.all([import("../../api/server.ts"), import("../../api/front.ts")]);
  const inbox = (await import("../../inbox/start.ts")).startInbox(core);
  const api = await createApi({
    ...core,
    inbox,
    adminToken: token,
    connections: () => connectionsOf(core.config, process.env),
    version: VERSION,
  });
  core.closers.defer(() => api.close());
  return listen(api, core.config, { host, port, isCommand });
}

/** Chores on the shared store. Several schedulers may run, so each chore must be safe beside itself. */
async function playScheduler(core: Core): Promise<void> {
  (await import("../../scheduler/start.ts")).startScheduler({ ...core, env: process.env });
  core.every("retention", 10 * 60_000, (signal) =>
    removeOldTrajectories(core.db, core.config.retention.trajectoryDays, signal),
  );
  core.every("reports", 2000, (signal) => catchUpReports(core.db, signal));
  core.logger.info("The scheduler is ready");
}

async function playWorker(core: Core, backend: SandboxBackend, url: string, options: ServiceOptions): Promise<void> {
  const { home, config, closers, logger } = core;
  const [{ startWorker }, { sweepLeftovers, sweepSandboxes }, { Snapshots }] = await Promise.all([
    import("../../worker/worker.ts"),
    import("../../worker/housekeeping.ts"),
    import("../../workspace/snapshots.ts"),
  ]);
  const services = {
    ...{ ...core, backend, env: process.env },
    name: `${hostname()}:${process.pid}`,
    snapshots: new Snapshots(join(home, "snapshots"), backend, config.sandbox.snapshotsMb * MB),
    mirrorsFolder: join(home, "mirrors"),
    publicUrl: config.publicUrl ?? ((!options.isCommand && url) || undefined),
  };
  core.every("sandboxes", config.worker.leaseSeconds * 1000, () => sweepSandboxes(services));
  core.every("leftovers", 10 * 60_000, () => sweepLeftovers(services));
  // Last, so that it is the first to stop.
  closers.adopt(startWorker(services, options.concurrency), (worker) => worker.stop());
  const presence = {
    name: services.name,
    slots: options.concurrency ?? config.worker.concurrency,
    sandbox: backend.kind,
  };
  closers.defer(() => checkOut(core.db, presence.name).catch(() => {}));
  core.every("presence", CHECK_IN_MS, () =>
    checkIn(core.db, { ...presence, variables: variablesSetHere(config, process.env) }),
  );
  logger.info("The worker is ready");
}

function createLogger(redactor: Redactor, file: string | undefined): Logger {
  const level = process.env.PULLWRIGHT_LOG || (file ? "warn" : "info");
  if (level !== "silent" && !(level in pino.levels.values))
    throw new InputError("PULLWRIGHT_LOG must be debug, info, warn or error.");
  const hooks = { streamWrite: (line: string) => redactor.text(line) };
  return pino({ level, hooks }, pino.destination({ dest: file ?? 1, mode: 0o600, sync: true }));
}

/** Node's fetch ignores the proxy variables, and models and forges are reached with it. */
export async function honourProxy(): Promise<void> {
  const { HTTP_PROXY, HTTPS_PROXY, http_proxy, https_proxy, NO_PROXY, no_proxy } = process.env;
  if (!(HTTP_PROXY || HTTPS_PROXY || http_proxy || https_proxy)) return;
  const { default: undici } = await import("undici");
  const { EnvHttpProxyAgent, setGlobalDispatcher } = undici;
  setGlobalDispatcher(new EnvHttpProxyAgent({ noProxy: `${no_proxy ?? NO_PROXY ?? ""},localhost,127.0.0.1,[::1]` }));
}

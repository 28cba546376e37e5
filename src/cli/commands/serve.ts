import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { InputError } from "../../domain/errors.ts";
import { integer } from "../options.ts";
import type { Ownership } from "../ownership.ts";
import type { Role, ServiceOptions } from "../service/start.ts";

/** Docker kills a container ten seconds after it has asked it to stop. */
const STOP_MS = 9000;

type Flags = Pick<ServiceOptions, "host" | "port" | "concurrency">;

export function addServeCommand(program: Command): void {
  const add = (name: string, description: string, ...roles: Role[]): void => {
    const command = program.command(name).description(description);
    command.option("--host <address>", "the address to listen on", "127.0.0.1");
    if (roles.includes("api")) command.option("--port <number>", "the port to listen on", integer(0, 65_535), 3900);
    else command.option("--port <number>", "a port for /healthz and /readyz (default: none)", integer(1, 65_535));
    if (roles.includes("worker"))
      command.option("--concurrency <number>", "jobs to run at once (default: the config's)", integer(1, 1000));
    command.action((flags: Flags) => serve(roles, flags));
  };
  add("serve", "run the API, the scheduler and a worker in one process", "api", "scheduler", "worker");
  add("api", "run only the API, on Postgres", "api");
  add("scheduler", "run only the scheduler, on Postgres", "scheduler");
  add("worker", "run only a worker, on Postgres", "worker");
}

async function serve(roles: Role[], flags: Flags): Promise<void> {
  const { DATABASE_URL: databaseUrl, REDIS_URL: redisUrl } = process.env;
  if (roles.length === 1 && !databaseUrl) {
    throw new InputError(
      `"${roles[0]}" shares its work with other processes through Postgres. Set DATABASE_URL, or run "pullwright serve".`,
    );
  }
  const ownership = roles.includes("api") ? await ownHome(!databaseUrl) : undefined;
  try {
    // All that a start allocates survives, which V8 takes as a reason to enlarge its young generation for good.
    const { setFlagsFromString } = await import("node:v8");
    setFlagsFromString("--semi-space-growth-factor=1");
    const { startService } = await import("../service/start.ts");
    const service = await startService({ ...flags, roles, databaseUrl, redisUrl, isCommand: false });
    setFlagsFromString("--semi-space-growth-factor=2");
    ownership?.announce({ url: service.url, token: service.token, isCommand: false });
    await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    service.logger.info("Stopping");
    setTimeout(() => {
      service.logger.error("Could not stop in good order. Other workers take the jobs when their leases end");
      process.exit(1);
    }, STOP_MS).unref();
    await service.stop();
  } finally {
    await ownership?.release();
  }
}

/** Servers on Postgres may share a home folder. Commands then find the first. */
async function ownHome(isRequired: boolean): Promise<Ownership | undefined> {
  const [{ attach, takeOwnership }, { createHome }] = await Promise.all([
    import("../ownership.ts"),
    import("../home.ts"),
  ]);
  const home = createHome();
  for (let tries = 0; ; tries++) {
    const ownership = await takeOwnership(home);
    if (ownership || !isRequired) return ownership;
    const owner = await attach(home);
    owner?.detach();
    if (owner && !owner.isCommand)
      throw new InputError(`The server at ${owner.url} already uses ${home}. Stop it, or set PULLWRIGHT_HOME.`);
    if (tries === 0) process.stderr.write(`Waiting for the command that is using ${home}.\n`);
    await sleep(500);
  }
}

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { InputError } from "../../domain/errors.ts";
import { integer } from "../options.ts";
import type { Ownership } from "../ownership.ts";

export function addServeCommand(program: Command): void {
  program
    .command("serve")
    .description("run the API and a worker in one process")
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--port <number>", "the port to listen on", integer(0, 65_535), 3900)
    .action(serve);
}

async function serve({ host, port }: { host: string; port: number }): Promise<void> {
  const { DATABASE_URL: databaseUrl, REDIS_URL: redisUrl } = process.env;
  const ownership = await ownHome(!databaseUrl);
  try {
    const { startService } = await import("../service/start.ts");
    const service = await startService({ host, port, databaseUrl, redisUrl, isCommand: false });
    ownership?.announce({ url: service.url, token: service.token, isCommand: false });
    await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    service.logger.info("Stopping");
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

import type { Config } from "../../domain/config.ts";
import { InputError, messageOf } from "../../domain/errors.ts";
import { SANDBOX_DEFAULTS } from "../../domain/sandbox.ts";
import { oneLine } from "../../domain/text.ts";
import { chooseBackend } from "../../sandbox/choose-backend.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { openPostgres } from "../../store/database.ts";
import { withClient } from "../connect.ts";
import { createHome } from "../home.ts";

// Each of these says what it found, or throws an error that says what is wrong.

const TIMEOUT_MS = 10_000;

/** The database and queue of the server that commands use. */
export function examineServer(): Promise<string> {
  return withClient(async (client) => {
    const { status, detail } = await client.json<{ status: string; detail?: string }>("GET", "/readyz");
    if (status !== "ok") throw new Error(detail);
    await client.jobs({ limit: 1 });
    const unchecked = process.env.DATABASE_URL ? " To check DATABASE_URL itself, add --storage." : "";
    return `The database and the queue answer, and the token is accepted.${unchecked}`;
  });
}

/** Only reads, and migrates nothing. */
export async function examineDatabase(url: string | undefined): Promise<string> {
  if (!url) throw new InputError("DATABASE_URL is not set. Set it, or leave out --storage.");
  const db = await openPostgres(url, { onError: () => {}, timeoutMs: TIMEOUT_MS });
  const { rows } = await db
    .query<{ version: string; isUsable: boolean }>(
      `SELECT current_setting('server_version') AS version,
         has_database_privilege(current_database(), 'CREATE') OR to_regnamespace('pullwright') IS NOT NULL AS "isUsable"`,
    )
    .finally(() => db.end());
  if (!rows[0]?.isUsable) throw new Error("Its user may not create a schema. GRANT CREATE on the database.");
  return `Postgres ${rows[0].version} answers.`;
}

export async function examineQueue(url: string | undefined): Promise<string> {
  if (!url) return "With no REDIS_URL, the queue is in Postgres.";
  const { default: ioredis } = await import("ioredis");
  const redis = new ioredis.Redis(url, { retryStrategy: () => null, commandTimeout: TIMEOUT_MS });
  let cause: unknown;
  redis.on("error", (error) => {
    cause = error;
  });
  await redis
    .ping()
    .catch((error) => Promise.reject(new Error(`${messageOf(cause ?? error)}. Check REDIS_URL.`)))
    .finally(() => redis.disconnect());
  return "Redis answers.";
}

export async function examineSandbox(config: Config, signal: AbortSignal): Promise<string> {
  const backend = await chooseBackend(config.sandbox, createHome());
  const name =
    config.defaults.sandbox?.image ?? ((backend.kind === "docker" && process.env.PULLWRIGHT_IMAGE) || undefined);
  const image = await backend.image(name, (line) => process.stderr.write(`${oneLine(line, 200)}\n`), signal);
  const sandbox = await Sandbox.start(backend, {
    ...{ image, signal, mode: "workspace-write", resources: SANDBOX_DEFAULTS, env: {}, cwd: "/" },
    // No job's attempt, so no worker's sweep takes it for a dead one's.
    owner: { jobId: `doctor${process.pid}`, attempt: 0 },
    egress: { policy: { anyPublicHost: false, hosts: [], operatorHosts: [] }, onRefusal: () => {} },
  });
  const git = await sandbox.capture("git --version").finally(() => sandbox.destroy());
  return `${backend.kind} runs ${image.name}, with ${oneLine(String(git), 40)} and limits by ${sandbox.report.limitsBy}.`;
}

import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Logger } from "pino";
import { InputError } from "../../domain/errors.ts";
import { type Delivery, postgresDelivery, redisDelivery } from "../../queue/delivery.ts";
import { type Database, openPostgres, QUEUE_SCHEMA } from "../../store/database.ts";
import { requeueAllRunning } from "../../store/leases.ts";
import { migrate } from "../../store/migrate.ts";

const STATEMENT_MS = 20_000;

export interface StorageUrls {
  databaseUrl?: string;
  redisUrl?: string;
}

/** Postgres and Redis where they are given, and the embedded database in `home` where they are not. */
export async function openStorage(
  home: string,
  { databaseUrl, redisUrl }: StorageUrls,
  logger: Logger,
  closers: AsyncDisposableStack,
): Promise<{ db: Database; delivery: Delivery }> {
  if (redisUrl && !databaseUrl) throw new InputError("REDIS_URL is set without DATABASE_URL. Set both, or neither.");
  const onError = (err: Error): void => logger.warn({ err }, "A connection to Postgres failed");
  const closing = (opened: Database): Database => closers.adopt(opened, () => opened.end());

  if (redisUrl && !/^rediss?:\/\//i.test(redisUrl))
    throw new InputError("REDIS_URL must look like redis://:password@host:6379.");

  const db = closing(
    await (databaseUrl ? openPostgres(databaseUrl, { onError, timeoutMs: STATEMENT_MS }) : openEmbeddedIn(home)),
  );
  // A migration, or the wait for another process's, may take longer than any other statement.
  const unhurried = databaseUrl ? await openPostgres(databaseUrl, { onError }) : undefined;
  await migrate(unhurried ?? db).finally(() => unhurried?.end());
  if (!databaseUrl) await requeueAllRunning(db);

  const delivery = redisUrl
    ? redisDelivery(redisUrl, logger)
    : await postgresDelivery(
        databaseUrl ? closing(await openPostgres(databaseUrl, { onError, schema: QUEUE_SCHEMA })) : db,
        logger,
      );
  return { db, delivery: closers.adopt(delivery, () => delivery.close()) };
}

export async function openEmbeddedIn(home: string): Promise<Database> {
  const folder = join(home, "store");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return (await import("../../store/embedded.ts")).openEmbedded(join(folder, "postgres"));
}

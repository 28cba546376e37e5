import { EventEmitter } from "node:events";
import pg from "pg";
import { InputError, messageOf } from "../domain/errors.ts";
import { throwSorted } from "./outage.ts";

export interface Queryable {
  /** A statement with a `name` is parsed once on each connection, and planned once unless its values sway the plan. */
  query<Row = unknown>(
    sql: string,
    values?: readonly unknown[],
    name?: string,
  ): Promise<{ rows: Row[]; rowCount?: number | null }>;
}

export interface Connection extends Queryable, NodeJS.EventEmitter {
  release(destroy?: boolean): void;
}

/** The part of `pg.Pool` that we and BullMQ use. The embedded database has the same shape. */
export interface Database extends Queryable, NodeJS.EventEmitter {
  connect(): Promise<Connection>;
  end(): Promise<void>;
}

/** Our own queries name their schema. This one is BullMQ's, whose queries do not. */
export const QUEUE_SCHEMA = "bullmq";

/**
 * A process that is frozen inside a transaction would otherwise hold its locks against the whole fleet. And in a large
 * store Postgres would spend a quarter of a second compiling a search that runs in milliseconds.
 */
const SESSION_SETTINGS = "SET idle_in_transaction_session_timeout = '15s'; SET jit = off";

interface PoolOptions {
  onError(error: Error): void;
  schema?: string;
  /** After this long with no answer a connection counts as lost. By default a statement may take any time. */
  timeoutMs?: number;
}

/** Its statements reject with a `DatabaseOutage` when the fault is not theirs. */
export async function openPostgres(url: string, { onError, schema, timeoutMs }: PoolOptions): Promise<Database> {
  if (!/^postgres(ql)?:\/\//i.test(url))
    throw new InputError("The database's URL must look like postgres://user:password@host:5432/name.");
  const pool = new pg.Pool({
    ...{ connectionString: url, connectionTimeoutMillis: 5000, query_timeout: timeoutMs, max: 12 },
    ...{ keepAlive: true, keepAliveInitialDelayMillis: 10_000 },
    // Without a listener on the pool and on each client, a dropped connection ends the process.
    onConnect: (client) =>
      client.on("error", onError).query(`${SESSION_SETTINGS}${schema ? `; SET search_path = ${schema}` : ""}`),
  }).on("error", () => {});
  try {
    await pool.query("SELECT 1");
  } catch (error) {
    await pool.end();
    throw new InputError(`Cannot reach Postgres: ${messageOf(error)}. Check DATABASE_URL.`, { cause: error });
  }
  // BullMQ sorts errors for itself.
  return schema ? (pool as unknown as Database) : withSortedErrors(pool);
}

function withSortedErrors(pool: pg.Pool): Database {
  const sorted =
    (target: pg.Pool | pg.PoolClient): Queryable["query"] =>
    (text, values, name) =>
      target.query({ text, values: values as unknown[], name }).catch(throwSorted);
  return Object.assign(new EventEmitter(), {
    query: sorted(pool),
    async connect() {
      const client = await pool.connect().catch(throwSorted);
      const forwarders = (["notification", "error"] as const).map(
        (name) => [name, (value: unknown) => connection.emit(name, value)] as const,
      );
      const connection: Connection = Object.assign(
        new EventEmitter().on("error", () => {}),
        {
          query: sorted(client),
          release(destroy?: boolean) {
            for (const [name, forward] of forwarders) client.off(name, forward);
            client.release(destroy);
          },
        },
      );
      for (const [name, forward] of forwarders) client.on(name, forward);
      return connection;
    },
    end: () => pool.end(),
  });
}

export async function transaction<Result>(db: Database, work: (tx: Queryable) => Promise<Result>): Promise<Result> {
  const connection = await db.connect();
  let broken = false;
  try {
    await connection.query("BEGIN");
    const result = await work(connection);
    await connection.query("COMMIT");
    return result;
  } catch (error) {
    await connection.query("ROLLBACK").catch(() => {
      broken = true;
    });
    throw error;
  } finally {
    connection.release(broken);
  }
}

/** Held until the transaction ends, which is also safe behind PgBouncer. */
export async function lock(tx: Queryable, name: string): Promise<void> {
  await tx.query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [`pullwright:${name}`]);
}

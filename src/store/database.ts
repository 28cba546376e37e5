import pg from "pg";
import { InputError, messageOf } from "../domain/errors.ts";

export interface Queryable {
  query<Row = unknown>(sql: string, values?: readonly unknown[]): Promise<{ rows: Row[]; rowCount?: number | null }>;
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

export async function openPostgres(url: string, onError: (error: Error) => void, schema?: string): Promise<Database> {
  const options = schema && `-c search_path=${schema}`;
  const pool = new pg.Pool({ connectionString: url, options, connectionTimeoutMillis: 5000, keepAlive: true, max: 12 });
  // Without these listeners a dropped connection ends the process.
  pool.on("error", onError);
  pool.on("connect", (client) => client.on("error", onError));
  try {
    await pool.query("SELECT 1");
  } catch (error) {
    await pool.end();
    throw new InputError(`Cannot reach Postgres: ${messageOf(error)}. Check DATABASE_URL.`, { cause: error });
  }
  return pool as Database;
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

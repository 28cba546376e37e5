import { createReadStream, createWriteStream } from "node:fs";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { z } from "zod";
import { InputError, messageOf } from "../domain/errors.ts";
import { MB } from "../domain/size-limits.ts";
import { type Database, type Queryable, transaction } from "./database.ts";
import { appliedMigrations, applyMigrations } from "./migrate.ts";

// A backup is gzipped JSON, a value a line: a header, then batches of rows with every value as text, then an end mark.
// So it moves between the embedded database and any version of Postgres.

const BATCH_BYTES = 4 * MB;
const MAX_BATCH_ROWS = 200;

const Header = z.object({ pullwrightBackup: z.literal(1), migrations: z.array(z.string()) });
const Batch = z.object({
  table: z.string(),
  columns: z.array(z.string()),
  rows: z.array(z.array(z.string().nullable())),
});
const End = z.object({ end: z.literal(true) });

interface Table {
  name: string;
  /** Quoted. */
  columns: string[];
  types: string[];
}

/** Writes all that the store held at one moment. */
export function writeBackup(db: Database, file: string): Promise<void> {
  return transaction(db, async (tx) => {
    await tx.query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL DateStyle = ISO");
    await pipeline(backupLines(tx), createGzip({ level: 1 }), createWriteStream(file, { mode: 0o600 }));
  });
}

async function* backupLines(tx: Queryable): AsyncGenerator<string> {
  const line = (value: unknown): string => `${JSON.stringify(value)}\n`;
  yield line({ pullwrightBackup: 1, migrations: await appliedMigrations(tx) });
  for (const { name, columns } of await tablesOf(tx)) {
    const values = columns.map((column) => `${column}::text`).join(", ");
    await tx.query(`DECLARE rows NO SCROLL CURSOR FOR SELECT ARRAY[${values}] AS row FROM pullwright.${name}`);
    // A row may be a patch of many megabytes, so a batch grows only while its rows are small.
    for (let count = 1; ;) {
      const { rows } = await tx.query<{ row: unknown }>(`FETCH ${count} FROM rows`);
      if (rows.length === 0) break;
      const text = line({ table: name, columns, rows: rows.map(({ row }) => row) });
      yield text;
      count = Math.min(MAX_BATCH_ROWS, 2 * count, Math.ceil((count * BATCH_BYTES) / text.length));
    }
    await tx.query("CLOSE rows");
  }
  yield line({ end: true });
}

/** Fills an empty store, wholly or not at all, and upgrades what it filled in. Gives the number of jobs. */
export function restoreBackup(db: Database, file: string): Promise<number> {
  return transaction(db, async (tx) => {
    const lines = linesOf(file);
    const header = Header.safeParse((await lines.next()).value);
    if (!header.success) throw damaged(file, "it has no header");
    for (const { name } of await tablesOf(tx)) {
      await tx.query(`LOCK pullwright.${name}`);
      if ((await tx.query(`SELECT FROM pullwright.${name} LIMIT 1`)).rows.length > 0)
        throw new InputError(
          `That store is in use: "${name}" has rows. Restore into a new home folder or an empty database.`,
        );
    }
    await tx.query("SET LOCAL client_min_messages = warning; DROP SCHEMA IF EXISTS pullwright CASCADE");
    await applyMigrations(tx, header.data.migrations);

    const tables = await tablesOf(tx);
    const putBack = await setRulesAside(tx, tables);
    let isWhole = false;
    for await (const value of lines) {
      isWhole = End.safeParse(value).success;
      if (!isWhole) await insert(tx, tables, Batch.safeParse(value).data, file);
    }
    if (!isWhole) throw damaged(file, "it was cut short");
    await putBack();
    await advanceSequences(tx);
    await applyMigrations(tx);
    return countJobs(tx);
  });
}

async function* linesOf(file: string): AsyncGenerator<unknown, void> {
  const input = createGunzip();
  pipeline(createReadStream(file), input).catch(() => {});
  try {
    for await (const line of createInterface({ input })) yield JSON.parse(line);
  } catch (error) {
    throw damaged(file, messageOf(error));
  }
}

function damaged(file: string, why: string): InputError {
  return new InputError(`${file} is no whole backup: ${why}. Give a file that "pullwright store backup" wrote.`);
}

async function insert(
  tx: Queryable,
  tables: Table[],
  batch: z.infer<typeof Batch> | undefined,
  file: string,
): Promise<void> {
  // Names go into the statement only if the database itself has them.
  const table = tables.find(({ name }) => name === batch?.table);
  if (!batch || !table || batch.columns.some((column) => !table.columns.includes(column)))
    throw damaged(file, "it has rows that fit no table");
  const { columns, rows } = batch;
  const values = columns.map((column) => `${column}::${table.types[table.columns.indexOf(column)]}`);
  await tx.query(
    `INSERT INTO pullwright.${table.name} (${columns}) OVERRIDING SYSTEM VALUE
     SELECT ${values} FROM unnest(${columns.map((_column, index) => `$${index + 1}::text[]`)}) AS given (${columns})`,
    columns.map((_column, index) => rows.map((row) => row[index])),
  );
}

async function tablesOf(tx: Queryable): Promise<Table[]> {
  const { rows } = await tx.query<Table>(
    `SELECT quote_ident(relname) AS name, array_agg(quote_ident(attname) ORDER BY attnum) AS columns,
       array_agg(format_type(atttypid, atttypmod) ORDER BY attnum) AS types
     FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
     WHERE relnamespace = to_regnamespace('pullwright') AND relkind = 'r' AND relname <> 'migrations'
       AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
     GROUP BY relname ORDER BY relname`,
  );
  return rows;
}

/** Without foreign keys and triggers, rows can come in any order and cause nothing. Gives the function that undoes it. */
async function setRulesAside(tx: Queryable, tables: Table[]): Promise<() => Promise<unknown>> {
  const { rows: keys } = await tx.query<{ table: string; name: string; definition: string }>(
    `SELECT conrelid::regclass::text AS table, quote_ident(conname) AS name, pg_get_constraintdef(oid) AS definition
     FROM pg_constraint WHERE connamespace = 'pullwright'::regnamespace AND contype = 'f'`,
  );
  const triggers = (verb: string): string[] =>
    tables.map(({ name }) => `ALTER TABLE pullwright.${name} ${verb} TRIGGER USER`);
  const drop = keys.map(({ table, name }) => `ALTER TABLE ${table} DROP CONSTRAINT ${name}`);
  const add = keys.map(({ table, name, definition }) => `ALTER TABLE ${table} ADD CONSTRAINT ${name} ${definition}`);
  // A migration may have put in first rows, which the backup has too.
  const empty = `TRUNCATE ${tables.map(({ name }) => `pullwright.${name}`)}`;
  await tx.query([...drop, ...triggers("DISABLE"), empty].join(";"));
  return () => tx.query([...add, ...triggers("ENABLE")].join(";"));
}

async function advanceSequences(tx: Queryable): Promise<void> {
  const { rows } = await tx.query<{ statement: string }>(
    `SELECT format('SELECT setval(%L, max(%I)) FROM pullwright.%I', sequence, column_name, table_name) AS statement
     FROM (SELECT * FROM information_schema.columns WHERE table_schema = 'pullwright' OFFSET 0) columns,
       pg_get_serial_sequence(format('pullwright.%I', table_name), column_name) AS sequence
     WHERE sequence IS NOT NULL`,
  );
  for (const { statement } of rows) await tx.query(statement);
}

async function countJobs(tx: Queryable): Promise<number> {
  return (await tx.query<{ count: number }>("SELECT count(*)::int FROM pullwright.jobs")).rows[0]?.count ?? 0;
}

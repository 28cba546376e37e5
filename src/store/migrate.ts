import { readdir, readFile } from "node:fs/promises";
import { InputError } from "../domain/errors.ts";
import { packageFile } from "../domain/package-files.ts";
import { type Database, lock, type Queryable, transaction } from "./database.ts";

const MIGRATIONS = packageFile("migrations/");

/** Safe when several processes start at once: one does the work, and the others wait for it. */
export function migrate(db: Database): Promise<void> {
  return transaction(db, (tx) => applyMigrations(tx));
}

/** Applies those named, by default all that this program has. */
export async function applyMigrations(tx: Queryable, wanted?: string[]): Promise<void> {
  const known = (await readdir(MIGRATIONS)).filter((name) => name.endsWith(".sql")).sort();
  await lock(tx, "migrations");
  await tx.query(`
    CREATE SCHEMA IF NOT EXISTS pullwright;
    CREATE TABLE IF NOT EXISTS pullwright.migrations (name text PRIMARY KEY, applied_at timestamptz DEFAULT now())`);
  const applied = await appliedMigrations(tx);
  const unknown = [...applied, ...(wanted ?? [])].find((name) => !known.includes(name));
  if (unknown) {
    throw new InputError(`A newer Pullwright has upgraded this database (${unknown}). Upgrade this program too.`);
  }
  for (const name of (wanted ?? known).filter((each) => !applied.includes(each))) {
    await tx.query(await readFile(new URL(name, MIGRATIONS), "utf8"));
    await tx.query("INSERT INTO pullwright.migrations (name) VALUES ($1)", [name]);
  }
}

export async function appliedMigrations(db: Queryable): Promise<string[]> {
  const { rows } = await db.query<{ name: string }>("SELECT name FROM pullwright.migrations ORDER BY name");
  return rows.map((row) => row.name);
}

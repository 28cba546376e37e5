import { readdir, readFile } from "node:fs/promises";
import { InputError } from "../domain/errors.ts";
import { type Database, lock, transaction } from "./database.ts";

const MIGRATIONS = new URL("../../migrations/", import.meta.url);

export async function migrate(db: Database): Promise<void> {
  const known = (await readdir(MIGRATIONS)).filter((name) => name.endsWith(".sql")).sort();
  await transaction(db, async (tx) => {
    await lock(tx, "migrations");
    await tx.query(`
      CREATE SCHEMA IF NOT EXISTS pullwright;
      CREATE TABLE IF NOT EXISTS pullwright.migrations (name text PRIMARY KEY, applied_at timestamptz DEFAULT now())`);
    const applied = (await tx.query<{ name: string }>("SELECT name FROM pullwright.migrations")).rows.map(
      (row) => row.name,
    );
    const unknown = applied.find((name) => !known.includes(name));
    if (unknown) {
      throw new InputError(`A newer Pullwright has upgraded this database (${unknown}). Upgrade this program too.`);
    }
    for (const name of known.filter((each) => !applied.includes(each))) {
      await tx.query(await readFile(new URL(name, MIGRATIONS), "utf8"));
      await tx.query("INSERT INTO pullwright.migrations (name) VALUES ($1)", [name]);
    }
  });
}

import { randomUUID } from "node:crypto";
import { chmodSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { inject } from "vitest";

/** Removed when the run ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(inject("root"), "t-"));
  chmodSync(folder, 0o755);
  return folder;
}

export async function sql(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  return client
    .query(text, values)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

/** The URL of a new, empty database. */
export async function scratchDatabase() {
  const name = `t${randomUUID().replaceAll("-", "")}`;
  await sql(inject("postgresUrl"), `CREATE DATABASE ${name}`);
  return inject("postgresUrl").replace(/postgres$/, name);
}

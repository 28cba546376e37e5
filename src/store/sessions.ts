import type { Queryable } from "./database.ts";

/** `token` is a name, or null for the server's own. */
export async function insertSession(db: Queryable, hash: string, token: string | null, days: number): Promise<void> {
  await db.query(
    `WITH ended AS (DELETE FROM pullwright.sessions WHERE expires_at < now())
     INSERT INTO pullwright.sessions VALUES ($1, $2, now() + $3::float8 * interval '1 day')`,
    [hash, token, days],
  );
}

export async function findSession(db: Queryable, hashes: string[]): Promise<{ token: string | null } | undefined> {
  const sql = "SELECT token FROM pullwright.sessions WHERE hash = ANY($1) AND expires_at > now()";
  return (await db.query<{ token: string | null }>(sql, [hashes])).rows[0];
}

export async function deleteSession(db: Queryable, hashes: string[]): Promise<void> {
  await db.query("DELETE FROM pullwright.sessions WHERE hash = ANY($1)", [hashes]);
}

/** Adds to an address's tries in its current minute, at all API processes together, and gives their number. */
export async function countSignIn(db: Queryable, address: string, change: 1 | -1): Promise<number> {
  await db.query("DELETE FROM pullwright.sign_ins WHERE since < now() - interval '1 minute'");
  const { rows } = await db.query<{ tries: number }>(
    `INSERT INTO pullwright.sign_ins AS known VALUES ($1, greatest($2::int, 0), now())
     ON CONFLICT (address) DO UPDATE SET tries = known.tries + $2 RETURNING tries`,
    [address, change],
  );
  return rows[0]?.tries ?? 0;
}

import type { Principal, Token, TokenRequest } from "../domain/access.ts";
import { ConflictError, NotFoundError } from "../domain/errors.ts";
import type { Queryable } from "./database.ts";

/** A timestamp as `toISOString` writes it. */
export function iso(column: string): string {
  return `to_char(${column} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;
}

const COLUMNS = `name, role, repos, created_by AS "createdBy", ${iso("created_at")} AS "createdAt",
  ${iso("expires_at")} AS "expiresAt", ${iso("last_used_at")} AS "lastUsedAt", ${iso("revoked_at")} AS "revokedAt"`;

export async function insertToken(db: Queryable, request: TokenRequest, hash: string, by: string): Promise<Token> {
  const { rows } = await db.query<Token>(
    `INSERT INTO pullwright.tokens (name, hash, role, repos, created_by, expires_at)
     VALUES ($1, $2, $3, $4, $5, now() + $6::float8 * interval '1 day') ON CONFLICT DO NOTHING RETURNING ${COLUMNS}`,
    [request.name, hash, request.role, request.repos ?? null, by, request.expiresInDays ?? null],
  );
  if (rows[0]) return rows[0];
  throw new ConflictError(`A token has had the name "${request.name}". Names are never used twice, so choose another.`);
}

export async function listTokens(db: Queryable): Promise<Token[]> {
  const sql = `SELECT ${COLUMNS} FROM pullwright.tokens ORDER BY revoked_at IS NOT NULL, created_at DESC`;
  return (await db.query<Token>(sql)).rows;
}

export async function revokeToken(db: Queryable, name: string): Promise<Token> {
  const { rows } = await db.query<Token>(
    `UPDATE pullwright.tokens SET revoked_at = coalesce(revoked_at, now()) WHERE lower(name) = lower($1)
     RETURNING ${COLUMNS}`,
    [name],
  );
  if (rows[0]) return rows[0];
  throw new NotFoundError(`There is no token "${name}". "pullwright tokens list" shows the names.`);
}

/** The holder of a token that is still good. Its use is noted once a minute, so that reading does not mean writing. */
export async function useToken(db: Queryable, by: "hash" | "name", value: string): Promise<Principal | undefined> {
  const { rows } = await db.query<Principal>(
    `WITH good AS (
       SELECT name, role, repos FROM pullwright.tokens
       WHERE ${by} = $1 AND revoked_at IS NULL AND coalesce(expires_at > now(), true)
     ), noted AS (
       UPDATE pullwright.tokens SET last_used_at = now()
       WHERE name = (SELECT name FROM good) AND coalesce(last_used_at < now() - interval '1 minute', true)
     )
     SELECT * FROM good`,
    [value],
  );
  return rows[0];
}

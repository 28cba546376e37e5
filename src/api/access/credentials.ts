import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { FastifyRequest } from "fastify";
import { type Principal, ROOT } from "../../domain/access.ts";
import { findSession } from "../../store/sessions.ts";
import { useToken } from "../../store/tokens.ts";
import type { ApiServices } from "../context.ts";

export const SESSION_COOKIE = "pullwright_session";

export function newSecret(prefix: string): string {
  return `${prefix}_${randomBytes(24).toString("base64url")}`;
}

/** Secrets are random and long, so a slow hash would add nothing. */
export function hashOf(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}

/** A session of the server's own token is stored under `root`, so that changing that token ends it. */
export function sessionHashes(secret: string, adminToken: string): { named: string; root: string } {
  return { named: hashOf(secret), root: createHmac("sha256", adminToken).update(secret).digest("hex") };
}

export async function holderOf(token: string, { queue, adminToken }: ApiServices): Promise<Principal | undefined> {
  const hash = hashOf(token);
  return timingSafeEqual(Buffer.from(hash), Buffer.from(hashOf(adminToken))) ? ROOT : useToken(queue.db, "hash", hash);
}

/** A proxy in front may use the header for Basic credentials of its own, which leaves the cookie to us. */
export function bearerOf(request: FastifyRequest): string | undefined {
  return /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
}

export async function identify(request: FastifyRequest, services: ApiServices): Promise<Principal | undefined> {
  const token = bearerOf(request);
  if (token) return holderOf(token, services);
  const secret = request.cookies[SESSION_COOKIE];
  const { db } = services.queue;
  const session = secret && (await findSession(db, Object.values(sessionHashes(secret, services.adminToken))));
  if (!session) return undefined;
  return session.token === null ? ROOT : useToken(db, "name", session.token);
}

import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { AuditEntry, NewToken, Principal, ROOT, Token, TokenRequest } from "../../domain/access.ts";
import { text } from "../../domain/fields.ts";
import { strict } from "../../domain/parse.ts";
import { JobFilter } from "../../domain/receipt.ts";
import { locateRepo } from "../../domain/repo.ts";
import { isGlob, ownerOf } from "../../domain/repo-patterns.ts";
import { listAudit } from "../../store/audit.ts";
import { countSignIn, deleteSession, insertSession } from "../../store/sessions.ts";
import { insertToken, listTokens, revokeToken } from "../../store/tokens.ts";
import { hashOf, holderOf, newSecret, SESSION_COOKIE, sessionHashes } from "../access/credentials.ts";
import { requireOwnPage } from "../auth.ts";
import type { Api, ApiServices } from "../context.ts";
import { PROBLEMS, sendProblem } from "../problems.ts";
import { pageOf } from "./schemas.ts";

const FAILED_SIGN_INS_A_MINUTE = 10;

export function accessRoutes(api: Api, services: ApiServices): void {
  sessionRoutes(api, services);
  const { db, config } = services.queue;

  api.post(
    "/v1/tokens",
    { schema: { summary: "Make a token", body: TokenRequest, response: { 201: NewToken, ...PROBLEMS } } },
    async ({ body, caller }, reply) => {
      // A pattern on no forge would match nothing, which is safe for one that lets in and not for one that leaves out.
      for (const pattern of body.repos?.map((each) => each.replace(/^!/, "")) ?? [])
        (isGlob(pattern) ? ownerOf : locateRepo)(pattern, config.forges);
      const token = newSecret("pw");
      return reply.code(201).send({ ...(await insertToken(db, body, hashOf(token), caller)), token });
    },
  );

  api.get(
    "/v1/tokens",
    { schema: { summary: "List tokens, without their secrets", response: { 200: pageOf(Token), ...PROBLEMS } } },
    async () => ({ items: await listTokens(db), nextCursor: null }),
  );

  api.delete(
    "/v1/tokens/:name",
    {
      schema: {
        summary: "Revoke a token, and end its sessions and streams",
        params: z.object({ name: text(100) }),
        response: { 200: Token, ...PROBLEMS },
      },
    },
    ({ params }) => revokeToken(db, params.name),
  );

  api.get(
    "/v1/audit",
    {
      schema: {
        summary: "Who did what, newest first",
        querystring: JobFilter.pick({ limit: true, cursor: true }),
        response: { 200: pageOf(AuditEntry), ...PROBLEMS },
      },
    },
    ({ query }) => listAudit(db, query),
  );
}

function sessionRoutes(api: Api, services: ApiServices): void {
  const { db, config } = services.queue;
  const { sessionDays } = config.server;
  const response = { 200: Principal, ...PROBLEMS };

  api.post(
    "/v1/session",
    {
      config: { isPublic: true },
      schema: {
        summary: "Sign in: swap a token for the dashboard's cookie",
        security: [],
        body: strict({ token: text(1000) }),
        response,
      },
    },
    async (request, reply) => {
      requireOwnPage(request);
      // Counted before the token is looked at, so that many tries at once get no further than one after another.
      if ((await countSignIn(db, request.ip, 1)) > FAILED_SIGN_INS_A_MINUTE)
        return sendProblem(reply.header("retry-after", 60), 429, "Too many sign-ins have failed. Wait a minute.");
      const principal = await holderOf(request.body.token, services);
      if (!principal) return sendProblem(reply, 401, "This token is not valid, or has been revoked or has expired.");
      await countSignIn(db, request.ip, -1);
      request.caller = principal.name;
      const secret = newSecret("pws");
      const { root, named } = sessionHashes(secret, services.adminToken);
      await insertSession(
        db,
        principal === ROOT ? root : named,
        principal === ROOT ? null : principal.name,
        sessionDays,
      );
      return reply.setCookie(SESSION_COOKIE, secret, cookieOptions(request, sessionDays)).send(principal);
    },
  );

  api.get("/v1/session", { schema: { summary: "Who the caller is", response } }, ({ principal }) => principal);

  api.delete("/v1/session", { schema: { summary: "Sign out", response } }, async (request, reply) => {
    await deleteSession(db, Object.values(sessionHashes(request.cookies[SESSION_COOKIE] ?? "", services.adminToken)));
    return reply.setCookie(SESSION_COOKIE, "", cookieOptions(request, 0)).send(request.principal);
  });
}

/** With no path, a browser keeps the cookie to the `/v1` that it came from, under whatever prefix a proxy adds. */
function cookieOptions({ protocol, headers }: FastifyRequest, days: number): object {
  const secure = protocol === "https" || headers.origin?.startsWith("https:") === true;
  return { httpOnly: true, sameSite: "strict", secure, maxAge: Math.ceil(days * 86_400) };
}

import cookie from "@fastify/cookie";
import type { FastifyReply, FastifyRequest } from "fastify";
import { type Principal, ROOT } from "../domain/access.ts";
import { keepAuditRecord } from "./access/audit.ts";
import { bearerOf, identify, SESSION_COOKIE } from "./access/credentials.ts";
import { Forbidden, requireRole } from "./access/reach.ts";
import { ruleFor } from "./access/rules.ts";
import type { Api, ApiServices } from "./context.ts";
import { sendProblem } from "./problems.ts";

declare module "fastify" {
  interface FastifyRequest {
    /** Whose token the request carries, for the record. */
    caller: string;
    /** Set on every route that is not public. */
    principal: Principal;
  }
  interface FastifyContextConfig {
    /** A route needs a token unless it says so here. Which token is in access/rules.ts. */
    isPublic?: boolean;
  }
}

const RECHECK_STREAM_MS = 5000;

/** For every answer but the dashboard's page. Should a browser open a patch or a log, nothing in it can run. */
const INERT = {
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

export async function guardRoutes(api: Api, services: ApiServices): Promise<void> {
  await api.register(cookie);
  api.decorateRequest("caller", "");
  api.decorateRequest("principal");

  api.addHook("onRequest", async (request, reply) => {
    reply.headers(INERT);
    const { config, url } = request.routeOptions;
    if (config.isPublic) return;
    const principal = await identify(request, services);
    if (!principal) return refuseStranger(request, reply);
    if (!bearerOf(request)) requireOwnPage(request);
    [request.principal, request.caller] = [principal, principal.name];
    if (url) requireRole(principal, ruleFor(request.method, url).role, `${request.method} ${url}`);
    const mayEnd = principal !== ROOT || !bearerOf(request);
    if (mayEnd && request.headers.accept?.includes("text/event-stream")) endWithToken(request, reply, services);
  });

  api.addHook("preHandler", async (request) => {
    const { config, url } = request.routeOptions;
    if (url && !config.isPublic) await ruleFor(request.method, url).scope(request, services.queue);
  });

  keepAuditRecord(api, services);
}

/**
 * Another site can make a browser send our cookie, but not a header of its choosing, since we allow no cross-origin
 * request. Nothing here reads `Host`, which a proxy may rewrite.
 */
export function requireOwnPage({ method, headers }: FastifyRequest): void {
  if (method === "GET" || method === "HEAD") return;
  if (!headers["x-pullwright-client"] || (headers["sec-fetch-site"] ?? "same-origin") !== "same-origin")
    throw new Forbidden("A session works only from the dashboard's own pages. Other programs send a token.");
}

function refuseStranger(request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const fix =
    'Send "Authorization: Bearer <token>" with one from "pullwright tokens create", the server\'s PULLWRIGHT_TOKEN, or the one in its home folder\'s file "token".';
  let detail = request.cookies[SESSION_COOKIE] ? "The session has ended. Sign in again." : `A token is needed. ${fix}`;
  if (bearerOf(request)) detail = `The token is not valid, or has been revoked or has expired. ${fix}`;
  return sendProblem(reply.header("www-authenticate", "Bearer"), 401, detail);
}

/** A stream can outlast the token that opened it. */
function endWithToken(request: FastifyRequest, reply: FastifyReply, services: ApiServices): void {
  const recheck = (): Promise<unknown> => identify(request, services).then((still) => still ?? reply.raw.destroy());
  const timer = setInterval(() => recheck().catch(() => {}), RECHECK_STREAM_MS).unref();
  const stop = (): void => clearInterval(timer);
  if (reply.raw.destroyed) stop();
  reply.raw.once("close", stop);
}

import { createHash, timingSafeEqual } from "node:crypto";
import type { Api } from "./context.ts";
import { sendProblem } from "./problems.ts";

declare module "fastify" {
  interface FastifyRequest {
    /** Whose token the request carries, for the record. */
    caller: string;
  }
  interface FastifyContextConfig {
    /** A route needs a token unless it says so here. */
    isPublic?: boolean;
  }
}

export function requireToken(api: Api, adminToken: string): void {
  const expected = digest(adminToken);
  api.decorateRequest("caller", "");
  api.addHook("onRequest", async (request, reply) => {
    if (request.routeOptions.config.isPublic) return;
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    if (token && timingSafeEqual(digest(token), expected)) {
      request.caller = "admin";
      return;
    }
    const problem = token ? "The token is not valid" : "A token is needed";
    const fix =
      'Send "Authorization: Bearer <token>" with the server\'s PULLWRIGHT_TOKEN, or the one in its home folder\'s file "token"';
    return sendProblem(reply.header("www-authenticate", "Bearer"), 401, `${problem}. ${fix}.`);
  });
}

/** Of equal length whatever the token's, which the comparison needs. */
function digest(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

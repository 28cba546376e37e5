import { oneLine, storable } from "../../domain/text.ts";
import { insertAuditEntry } from "../../store/audit.ts";
import type { Api, ApiServices } from "../context.ts";

/** Records each request that could change something, refused ones too, before its answer leaves. No body is kept. */
export function keepAuditRecord(api: Api, { queue }: ApiServices): void {
  api.addHook("onSend", async (request, reply) => {
    const { method, caller, params, body, routeOptions } = request;
    const isFailedSignIn = routeOptions.url === "/v1/session" && method === "POST" && reply.statusCode === 401;
    // What an MCP call does is recorded at the route that it calls.
    if (method === "GET" || method === "HEAD" || !routeOptions.url || routeOptions.url === "/mcp") return;
    if (!(caller || isFailedSignIn) || reply.statusCode === 429) return;
    const { name, repo } = (body ?? {}) as Record<string, unknown>;
    const made = reply.getHeader("location")?.toString().split("/").at(-1);
    const target = [...Object.values(params ?? {}), made, name, repo].find((each) => typeof each === "string");
    await insertAuditEntry(queue.db, {
      actor: caller || null,
      action: `${method} ${routeOptions.url}`,
      target: target === undefined ? null : oneLine(queue.redactor.text(target), 200),
      status: reply.statusCode,
      address: storable(request.ip).slice(0, 100),
    }).catch((err) => request.log.error({ err }, "Could not write the audit record"));
  });
}

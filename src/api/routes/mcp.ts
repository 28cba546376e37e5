import type { Api, ApiServices } from "../context.ts";
import { sendProblem } from "../problems.ts";

/** Keeps no session, so any API process can answer any request. */
export function mcpRoutes(api: Api, { version }: ApiServices): void {
  const options = { schema: { hide: true } };
  api.post("/mcp", options, async (request, reply) => {
    const { answerMcp } = await import("../mcp-server.ts");
    const gone = new AbortController();
    reply.raw.once("close", () => gone.abort());
    const answer = await answerMcp(api, request, version, gone.signal);
    return reply
      .code(answer.status)
      .headers(Object.fromEntries(answer.headers))
      .send(await answer.text());
  });
  api.route({
    ...{ ...options, method: ["GET", "DELETE"], url: "/mcp" },
    handler: (_request, reply) => sendProblem(reply.header("allow", "POST"), 405, "Send MCP requests with POST."),
  });
}

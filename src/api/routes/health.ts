import { z } from "zod";
import { messageOf } from "../../domain/errors.ts";
import type { Api, ApiServices } from "../context.ts";
import { sendProblem } from "../problems.ts";

const Ok = z.object({ status: z.literal("ok") });

export function healthRoutes(api: Api, { queue }: ApiServices): void {
  const open = (summary: string) => ({
    config: { isPublic: true },
    schema: { summary, security: [], response: { 200: Ok } },
  });

  api.get("/healthz", open("Whether the process is up"), () => ({ status: "ok" as const }));

  api.get("/readyz", open("Whether jobs can be accepted"), async (_request, reply) => {
    await queue.db.query("SELECT 1").then(
      () => reply.send({ status: "ok" }),
      (error) => sendProblem(reply, 503, `Postgres does not answer: ${messageOf(error)}`),
    );
  });

  api.get("/openapi.json", { config: { isPublic: true }, schema: { hide: true } }, () => api.swagger());
}

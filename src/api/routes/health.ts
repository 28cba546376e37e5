import { z } from "zod";
import { Readiness, readiness } from "../../queue/readiness.ts";
import type { Api, ApiServices } from "../context.ts";

const Ok = z.object({ status: z.literal("ok") });

export function healthRoutes(api: Api, { queue }: ApiServices): void {
  const config = { isPublic: true, rateLimit: false as const };
  const open = <Answer>(summary: string, answer: Answer) => ({
    config,
    schema: { summary, security: [], response: { 200: answer } },
  });

  api.get("/healthz", open("Whether the process is up", Ok), () => ({ status: "ok" as const }));

  api.get("/readyz", open("Whether jobs can be accepted; a 503 says why not", Readiness), () => readiness(queue));

  api.get("/openapi.json", { config: { isPublic: true }, schema: { hide: true } }, () => api.swagger());
}

import rateLimit from "@fastify/rate-limit";
import type { Api, ApiServices } from "./context.ts";

/** Counts by caller, and by address where there is no token, so that a stranger cannot use up a caller's share. */
export async function limitRate(api: Api, { queue: { config } }: ApiServices): Promise<void> {
  await api.register(rateLimit, {
    max: () => config.api.requestsPerMinute,
    timeWindow: 60_000,
    keyGenerator: ({ caller, ip }) => (caller ? `caller ${caller}` : ip),
    errorResponseBuilder: (_request, { max, after }) => {
      const fix = `Try again in ${after}, or have the operator raise api.requestsPerMinute`;
      return Object.assign(new Error(`That is more than ${max} requests a minute. ${fix}.`), { statusCode: 429 });
    },
  });
}

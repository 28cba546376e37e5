import swagger from "@fastify/swagger";
import Fastify, { type FastifyBaseLogger, LogController } from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import type { z } from "zod";
import { parseInput } from "../domain/parse.ts";
import { MAX_REQUEST_BYTES } from "../domain/size-limits.ts";
import { guardRoutes } from "./auth.ts";
import type { Api, ApiServices } from "./context.ts";
import { prefixLocations, proxyOptions } from "./front.ts";
import { describeRoute } from "./openapi.ts";
import { handleError, sendProblem } from "./problems.ts";
import { limitRate } from "./rate-limit.ts";
import { accessRoutes } from "./routes/access.ts";
import { automationRoutes } from "./routes/automations.ts";
import { backupRoutes } from "./routes/backup.ts";
import { dashboardRoutes } from "./routes/dashboard.ts";
import { eventRoutes } from "./routes/events.ts";
import { forkRoutes } from "./routes/forks.ts";
import { gateRoutes } from "./routes/gate.ts";
import { healthRoutes } from "./routes/health.ts";
import { jobRoutes } from "./routes/jobs.ts";
import { mcpRoutes } from "./routes/mcp.ts";
import { metricsRoutes } from "./routes/metrics.ts";
import { pullRequestRoutes } from "./routes/pull-requests.ts";
import { reportRoutes } from "./routes/reports.ts";
import { screenshotRoutes } from "./routes/screenshots.ts";
import { settingsRoutes } from "./routes/settings.ts";
import { webhookRoutes } from "./routes/webhooks.ts";

export async function createApi(services: ApiServices): Promise<Api> {
  const api = Fastify({
    loggerInstance: services.logger as FastifyBaseLogger,
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: MAX_REQUEST_BYTES,
    // Event streams would otherwise hold a closing server open.
    forceCloseConnections: true,
    frameworkErrors: handleError,
    ...proxyOptions(services.queue.config),
  }).withTypeProvider<ZodTypeProvider>();

  api.setValidatorCompiler<z.ZodType>(({ schema }) => (value) => {
    try {
      return { value: parseInput(schema, value ?? undefined) };
    } catch (error) {
      return { error: error as Error };
    }
  });
  // The response schemas type the handlers and make the OpenAPI document. Checking our own answers again costs time.
  api.setSerializerCompiler(() => JSON.stringify);
  acceptEmptyJson(api);
  api.setErrorHandler(handleError);
  api.setNotFoundHandler((_request, reply) =>
    sendProblem(reply, 404, "There is no such route. /openapi.json lists them."),
  );
  prefixLocations(api, services.queue.config);
  await guardRoutes(api, services);
  await limitRate(api, services);

  await api.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Pullwright", version: services.version },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
    transform: describeRoute,
    // Relative to the document, so that it holds under any prefix.
    transformObject: (document) => ({
      ...("openapiObject" in document && document.openapiObject),
      servers: [{ url: "." }],
    }),
  });
  healthRoutes(api, services);
  backupRoutes(api, services);
  jobRoutes(api, services);
  eventRoutes(api, services);
  forkRoutes(api, services);
  mcpRoutes(api, services);
  automationRoutes(api, services);
  pullRequestRoutes(api, services);
  await webhookRoutes(api, services);
  screenshotRoutes(api, services);
  gateRoutes(api, services);
  reportRoutes(api, services);
  accessRoutes(api, services);
  settingsRoutes(api, services);
  metricsRoutes(api, services);
  dashboardRoutes(api);
  return api;
}

/** Many clients send the JSON content type on a POST that has no body. */
function acceptEmptyJson(api: Api): void {
  const parseJson = api.getDefaultJsonParser("error", "error");
  api.removeAllContentTypeParsers();
  api.addContentTypeParser("application/json", { parseAs: "string" }, (request, body, done) =>
    body === "" ? done(null, undefined) : parseJson(request, String(body), done),
  );
}

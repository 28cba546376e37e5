import type { FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { DeliveryFilter, WebhookDelivery } from "../../domain/deliveries.ts";
import { NotFoundError } from "../../domain/errors.ts";
import { text } from "../../domain/fields.ts";
import { locateRepo } from "../../domain/repo.ts";
import { MB } from "../../domain/size-limits.ts";
import type { Header } from "../../forge/webhooks/dialect.ts";
import type { Received } from "../../forge/webhooks/read.ts";
import { listDeliveries, saveDelivery } from "../../store/deliveries.ts";
import type { Api, ApiServices } from "../context.ts";
import { PROBLEMS, sendProblem } from "../problems.ts";
import { pageOf } from "./schemas.ts";

/** GitHub sends up to 25 MB, and never sends again what was refused. So no rate limit applies either. */
const SIGNED = { bodyLimit: 25 * MB, config: { isPublic: true, rateLimit: false as const } };
const ANSWERS = { security: [], response: { 200: WebhookDelivery, 202: WebhookDelivery, ...PROBLEMS } };

const readers = () => import("../../forge/webhooks/read.ts");

export async function webhookRoutes(api: Api, { queue, forges, inbox }: ApiServices): Promise<void> {
  const { db, config, redactor } = queue;

  const secretOf = (variable: string | undefined, what: string, fix: string): string => {
    const secret = forges.secretIn(variable);
    if (secret) return secret;
    throw new NotFoundError(
      `No webhook is set up for ${what}. ${fix} in the config, and set that variable where the API runs.`,
    );
  };

  /** Only stores it: the forge is asked nothing before it has its answer. */
  const accept = async (
    request: FastifyRequest,
    reply: FastifyReply,
    source: string,
    received?: Received,
  ): Promise<FastifyReply> => {
    if (!received) {
      // Anyone can send these, so they are not stored.
      request.log.warn({ source }, "A webhook's signature is missing or wrong");
      return sendProblem(
        reply,
        401,
        "The signature is missing or wrong. The sender and the server need the same secret.",
      );
    }
    const { id, name, event, origin } = redactor.value(received);
    const { delivery, isNew } = await saveDelivery(db, {
      ...{ id, source, name, repo: origin?.repo ?? null, sender: origin?.sender.login ?? null },
      lane: origin ? `${config.forges[source]?.url}/${origin.repo}`.toLowerCase() : source,
      ...(event.kind === "ignored" ? { event: null, reason: event.reason } : { event, reason: null }),
    });
    if (isNew && delivery.fate === "pending") inbox?.wake();
    return reply.code(isNew ? 202 : 200).send(delivery);
  };

  await api.register(async (scope: Api) => {
    // A signature is of the bytes as they were sent.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => done(null, body));

    const summary = "A forge's webhook. It is stored, then answered with 202, or with 200 if it was delivered before";
    scope.post(
      "/v1/webhooks/:forge",
      { ...SIGNED, schema: { summary, params: z.object({ forge: text(100) }), ...ANSWERS } },
      async (request, reply) => {
        const name = request.params.forge;
        const { kind = "github", webhookSecretEnv } = config.forges[name] ?? {};
        const secret = secretOf(webhookSecretEnv, `the forge "${name}"`, `Give forges.${name} a webhookSecretEnv`);
        return accept(request, reply, name, (await readers()).readWebhook(kind, secret, ...partsOf(request)));
      },
    );

    const schema = { summary: "A signed alert from any tool", params: z.object({ hook: text(100) }), ...ANSWERS };
    scope.post("/v1/hooks/:hook", { ...SIGNED, bodyLimit: MB, schema }, async (request, reply) => {
      const name = request.params.hook;
      const hook = config.webhooks.hooks[name];
      const secret = secretOf(hook?.secretEnv, `the hook "${name}"`, `Give webhooks.hooks.${name} a secretEnv`);
      return accept(
        request,
        reply,
        `hooks/${name}`,
        hook && (await readers()).readAlert(name, hook, secret, ...partsOf(request)),
      );
    });
  });

  api.get(
    "/v1/deliveries",
    {
      schema: {
        summary: "List webhook deliveries with their fate, newest first",
        querystring: DeliveryFilter,
        response: { 200: pageOf(WebhookDelivery), ...PROBLEMS },
      },
    },
    ({ query }) => listDeliveries(db, { ...query, repo: query.repo && locateRepo(query.repo, config.forges).key }),
  );
}

function partsOf({ headers, body }: FastifyRequest): [Header, Buffer] {
  return [(name) => headers[name]?.toString(), (body as Buffer | undefined) ?? Buffer.alloc(0)];
}

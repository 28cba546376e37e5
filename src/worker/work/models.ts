import { InputError } from "../../domain/errors.ts";
import { type ModelChoice, modelNamesOf } from "../../domain/provider.ts";
import { spend } from "../../queue/budgets.ts";
import { estimateTokens, type Model } from "../../runtime/model.ts";
import { modelList } from "../../runtime/model-list.ts";
import { connectModel } from "../../runtime/providers/connect.ts";
import { type Endpoint, resolveEndpoint } from "../../runtime/providers/endpoint.ts";
import { pricingOf } from "../../runtime/providers/pricing.ts";
import type { Attempt } from "../services.ts";
import { withCallCap } from "./call-cap.ts";

/** The job's model, or its list as one. Every request is counted against the budgets. */
export async function connectModels(attempt: Attempt, choice: ModelChoice | undefined): Promise<Model> {
  const { config, env } = attempt.services;
  const endpoints = modelNamesOf(choice).map((name) => resolveEndpoint(name, config, env));
  const models = await Promise.all(
    endpoints.map(async (endpoint) => withCallCap(attempt, await connectMetered(attempt, endpoint))),
  );
  return models.length === 1 ? (models[0] as Model) : modelList(models, attempt.log);
}

async function connectMetered({ services, job }: Attempt, endpoint: Endpoint): Promise<Model> {
  const [model, pricing] = await Promise.all([connectModel(endpoint, job.id), pricingOf(endpoint)]);
  const mostUsd = (inputTokens: number): number => {
    const usage = { inputTokens, cachedTokens: 0, outputTokens: model.maxOutputTokens };
    const costs = [0, inputTokens].flatMap((cacheWriteTokens) => pricing.costOf({ ...usage, cacheWriteTokens }) ?? []);
    if (costs.length > 0) return Math.max(...costs);
    throw new InputError(
      `${model.name} has no known price, so a budget cannot hold it. Set its "price" under "providers", then retry.`,
    );
  };
  return {
    ...model,
    complete: (conversation, signal) =>
      spend(
        services.queue,
        job,
        {
          mostUsd: () => mostUsd(estimateTokens(model.request(conversation))),
          send: () => model.complete(conversation, signal),
          costOf: ({ reply }) => reply.costUsd ?? 0,
        },
        signal,
      ),
  };
}

import type { DeliveryFilter, Fate, WebhookDelivery } from "../domain/deliveries.ts";
import type { MergeStats, MergeStatsFilter, OwnPullRequest, PullRequestFilter } from "../domain/pull-requests.ts";
import type { Page } from "../domain/receipt.ts";
import type { Client } from "./client.ts";

export type { DeliveryFilter, Fate, MergeStats, MergeStatsFilter, OwnPullRequest, PullRequestFilter, WebhookDelivery };

/** The routes for webhook deliveries and for our pull requests. */
export class ForgesClient {
  readonly #client: Client;

  constructor(client: Client) {
    this.#client = client;
  }

  deliveries(query: Partial<DeliveryFilter> = {}): Promise<Page<WebhookDelivery>> {
    return this.#client.json("GET", "/v1/deliveries", { query });
  }

  pullRequests(query: Partial<PullRequestFilter> = {}): Promise<Page<OwnPullRequest>> {
    return this.#client.json("GET", "/v1/pull-requests", { query });
  }

  mergeStats(query: MergeStatsFilter = {}): Promise<MergeStats> {
    return this.#client.json("GET", "/v1/pull-requests/stats", { query });
  }
}

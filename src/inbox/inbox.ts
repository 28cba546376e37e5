import { InputError, messageOf } from "../domain/errors.ts";
import { oneLine } from "../domain/text.ts";
import { ForgeError } from "../forge/forge.ts";
import { claimDeliveries, type PendingDelivery, settleDelivery } from "../store/deliveries.ts";
import { claimChecks, type KnownPullRequest } from "../store/pull-requests.ts";
import { claimOutdatedThreads, markShown, type OutdatedThread, postponeThread } from "../store/threads.ts";
import { type InboxServices, siteOf } from "./services.ts";

const AT_ONCE = 4;
/** With the waits below, about a day. */
const MAX_TRIES = 100;
const MAX_WAIT_MS = 15 * 60_000;
const THREAD_WAIT_MS = 5000;

/** What follows from forges' events. All of it is claimed in Postgres, so any number of processes may share the work. */
export class Inbox {
  readonly #services: InboxServices;
  readonly #handling = new Set<Promise<void>>();
  #isStopped = false;

  constructor(services: InboxServices) {
    this.#services = services;
  }

  /** Starts on the deliveries that are due, and does not wait for them: a slow forge holds up only its own. */
  async handleDeliveries(): Promise<void> {
    const room = AT_ONCE - this.#handling.size;
    if (this.#isStopped || room <= 0) return;
    for (const delivery of await claimDeliveries(this.#services.queue.db, room)) {
      const handling: Promise<void> = this.#handle(delivery)
        .finally(() => this.#handling.delete(handling))
        .then(
          () => this.wake(),
          (err) => this.#warn(err),
        );
      this.#handling.add(handling);
    }
  }

  wake(): void {
    this.handleDeliveries().catch((err) => this.#warn(err));
  }

  async writeStatusComments(): Promise<void> {
    const threads = await claimOutdatedThreads(this.#services.queue.db, AT_ONCE);
    await Promise.all(threads.map((thread) => this.#writeStatus(thread)));
  }

  /** So that merges and conflicts are seen also where no webhook is set up, or one was lost. */
  async pollPullRequests(): Promise<void> {
    const { db, config } = this.#services.queue;
    const pulls = await claimChecks(db, config.webhooks.pollMinutes * 60, AT_ONCE);
    await Promise.all(pulls.map((pull) => this.#lookAt(pull).catch((err) => this.#warn(err, pull.url))));
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await Promise.all(this.#handling);
  }

  async #handle(delivery: PendingDelivery): Promise<void> {
    const { queue } = this.#services;
    const { position, tries } = delivery;
    try {
      const { handleDelivery } = await import("./route.ts");
      await settleDelivery(queue.db, position, await handleDelivery(this.#services, delivery));
    } catch (error) {
      const isKnown = error instanceof ForgeError || error instanceof InputError;
      if (!isKnown) this.#warn(error, delivery.id);
      const willRetry = isKnown ? isTransient(error) && tries < MAX_TRIES : tries < 5;
      const next = willRetry ? "It will be tried again." : "Mend that, then redeliver it.";
      const reason = queue.redactor.text(`${oneLine(messageOf(error), 500).replace(/\.$/, "")}. ${next}`);
      await settleDelivery(
        queue.db,
        position,
        { fate: willRetry ? "pending" : "failed", reason },
        waitAfter(error, 500 * 2 ** tries),
      );
    }
  }

  async #writeStatus(thread: OutdatedThread): Promise<void> {
    const { db } = this.#services.queue;
    try {
      const { writeStatus } = await import("./status-comment.ts");
      await markShown(db, {
        ...thread,
        commentId: await writeStatus(await siteOf(this.#services, thread.repo), thread),
      });
    } catch (error) {
      this.#warn(error, `${thread.repo}#${thread.number}`);
      await (isTransient(error) ? postponeThread(db, thread, waitAfter(error, THREAD_WAIT_MS)) : markShown(db, thread));
    }
  }

  async #lookAt(pull: KnownPullRequest): Promise<void> {
    const { lookAt } = await import("./on-pull-request.ts");
    await lookAt(await siteOf(this.#services, pull.repo), pull);
  }

  #warn(err: unknown, about?: string): void {
    this.#services.logger.warn({ err, about }, "Could not follow a forge's event through");
  }
}

function isTransient(error: unknown): boolean {
  return error instanceof ForgeError && error.isTransient;
}

function waitAfter(error: unknown, otherwiseMs: number): number {
  return (error instanceof ForgeError ? error.retryAfterMs : undefined) ?? Math.min(otherwiseMs, MAX_WAIT_MS);
}

import { forgetDeliveries } from "../store/deliveries.ts";
import { Inbox } from "./inbox.ts";
import type { InboxServices } from "./services.ts";

const TICK_MS = 1000;
const HOUR_MS = 3_600_000;

interface Host extends InboxServices {
  closers: AsyncDisposableStack;
  every(name: string, ms: number, chore: () => Promise<unknown>): void;
}

/** Gives the inbox at work. A command's own short-lived service leaves it to a server. */
export function startInbox(host: Host): Inbox | undefined {
  const { queue, closers, every } = host;
  const { forges, webhooks } = queue.config;
  if (queue.ownJobs || Object.keys({ ...forges, ...webhooks.hooks }).length === 0) return undefined;
  for (const { secretEnv } of Object.values(webhooks.hooks)) queue.redactor.add(host.forges.secretIn(secretEnv));
  const inbox = new Inbox(host);
  closers.defer(() => inbox.stop());
  every("deliveries", TICK_MS, () => inbox.handleDeliveries());
  every("status comments", TICK_MS, () => inbox.writeStatusComments());
  every("pull requests", TICK_MS, () => inbox.pollPullRequests());
  every("old deliveries", HOUR_MS, () => forgetDeliveries(queue.db, webhooks.keepDays));
  return inbox;
}

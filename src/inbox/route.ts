import { repoOn } from "../domain/repo-patterns.ts";
import type { Handled, PendingDelivery } from "../store/deliveries.ts";
import { onAlert } from "./on-alert.ts";
import { onCi } from "./on-ci.ts";
import { onPull, onPush } from "./on-pull-request.ts";
import { onComment, onLabel, onReview } from "./on-thread.ts";
import { type InboxServices, siteOf } from "./services.ts";

/** Safe to repeat: whatever it starts has a key. */
export async function handleDelivery(
  services: InboxServices,
  { id, source, event }: PendingDelivery,
): Promise<Handled> {
  if (event.kind === "alert") return onAlert(services, event, id);
  const site = await siteOf(services, repoOn(services.queue.config.forges, source, event.repo));
  switch (event.kind) {
    case "label":
      return onLabel(site, event, id);
    case "comment":
      return onComment(site, event, id);
    case "review":
      return onReview(site, event);
    case "ci":
      return onCi(site, event, id);
    case "pull":
      return onPull(site, event.number);
    case "push":
      return onPush(site, event.branch);
  }
}

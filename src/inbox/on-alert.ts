import type { Alert } from "../domain/forge-events.ts";
import { UNTRUSTED_NOTICE, untrusted } from "../forge/untrusted.ts";
import { RepoCatalog } from "../queue/fan-out.ts";
import { listCued } from "../store/automations.ts";
import type { Handled } from "../store/deliveries.ts";
import { together } from "./fates.ts";
import type { InboxServices } from "./services.ts";
import { startJob } from "./start-job.ts";

/** Starts each automation that names the hook, on each of its repositories. The sender chooses neither. */
export async function onAlert(
  { queue, forges }: InboxServices,
  { hook, text, group }: Alert,
  delivery: string,
): Promise<Handled> {
  const catalog = new RepoCatalog(forges, queue.config.forges);
  const occasion = {
    what: delivery,
    trigger: { by: hook, event: "hook", delivery, subject: `alert ${group}` } as const,
    branchSuffix: group,
    context: async () => `${UNTRUSTED_NOTICE}\n\n${untrusted(`alert from ${hook}`, text, text.length)}`,
  };
  const handled: Handled[] = [];
  for (const automation of await listCued(queue.db, [`hook:${hook}`])) {
    for (const target of await catalog.expand(automation.definition.repos)) {
      handled.push(await startJob({ queue, ...target }, automation, occasion));
    }
  }
  return together(handled, `No automation with a repository has "on: { hook: ${hook} }".`);
}

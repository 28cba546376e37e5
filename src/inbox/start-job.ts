import type { NamedAutomation } from "../domain/automation.ts";
import type { WebhookTrigger } from "../domain/event-triggers.ts";
import type { Thread } from "../domain/forge-events.ts";
import { plural } from "../domain/text.ts";
import { type Firing, fire } from "../queue/fire.ts";
import { jobsByKey } from "../store/automation-jobs.ts";
import type { Handled } from "../store/deliveries.ts";
import { recentJobsAbout } from "../store/event-jobs.ts";
import type { Job } from "../store/jobs.ts";
import { addNote, showJobIn } from "../store/threads.ts";
import { nothing, started } from "./fates.ts";
import type { Site } from "./services.ts";

interface Occasion extends Pick<Firing, "fields" | "branchSuffix"> {
  /** Names what happened, not its delivery: some forges give a redelivery a new id. */
  what: string;
  trigger: Omit<WebhookTrigger, "kind" | "automation">;
  /** Where the status comment goes. */
  thread?: Thread;
  /** Called only if a job starts, since it asks the forge. */
  context(): Promise<string>;
}

/** Starts an automation for an event, once, and within the cap on runs. */
export async function startJob(
  site: Pick<Site, "queue" | "key" | "repo">,
  automation: NamedAutomation,
  occasion: Occasion,
): Promise<Handled> {
  const { queue, repo } = site;
  const { db, config } = queue;
  const { what, thread, fields, branchSuffix } = occasion;
  const trigger = { ...occasion.trigger, kind: "webhook", automation: automation.name } as const;
  const key = `webhook:${automation.name}:${site.key}:${trigger.subject}:${what}`;
  const show = async (job: Job): Promise<Handled> => {
    if (thread) await showJobIn(db, thread, job);
    return started(job);
  };

  const first = (await jobsByKey(db, [key])).get(key);
  // It is this delivery's own job if we died before recording that.
  if (first?.trigger.kind === "webhook" && first.trigger.delivery === trigger.delivery) return show(first);
  if (first) return nothing(`This has already started job ${first.id}.`);

  const recent = await recentJobsAbout(db, site.key, trigger.subject);
  // A command may say something new, so it waits its turn.
  const open =
    trigger.event === "command"
      ? undefined
      : recent.find((job) => !job.outcome && job.trigger.automation === automation.name);
  if (open) return nothing(`Job ${open.id} is already at work on ${trigger.subject}.`);
  const runs = recent.filter((job) => job.attempt > 0 || !job.outcome).length;
  if (runs >= config.webhooks.maxRunsPerThread) {
    const reason = `No job was started: ${trigger.subject} has had ${plural(runs, "run")} in 24 hours, which is the limit (webhooks.maxRunsPerThread).`;
    if (thread) await addNote(db, site.key, thread, reason);
    return nothing(reason);
  }
  const context = await occasion.context();
  return show(await fire(queue, { automation, repo, key, trigger, fields, branchSuffix, context }));
}

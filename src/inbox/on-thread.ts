import type { NamedAutomation } from "../domain/automation.ts";
import { cuesOf } from "../domain/event-triggers.ts";
import type { ForgeEvent } from "../domain/forge-events.ts";
import { oneLine } from "../domain/text.ts";
import type { Remark } from "../forge/forge.ts";
import { commandsIn } from "../forge/untrusted.ts";
import { automationsFor } from "../queue/automations.ts";
import type { Handled } from "../store/deliveries.ts";
import { knownPullRequests } from "../store/pull-requests.ts";
import { nothing, senderRefusal, together } from "./fates.ts";
import { answerRemarks } from "./follow-ups.ts";
import { isPersons, threadBrief } from "./issue.ts";
import type { Site } from "./services.ts";
import { startJob } from "./start-job.ts";

/** On our own pull requests it always works, since they need not come from an automation that has a command. */
const OWN_COMMAND = "/pullwright";

type Of<Kind> = Extract<ForgeEvent, { kind: Kind }>;

export async function onLabel(site: Site, event: Of<"label">, delivery: string): Promise<Handled> {
  const cues = event.labels.flatMap((label) => cuesOf({ label }));
  const wanted = await automationsFor(site.queue, site.repo, cues);
  if (wanted.length === 0)
    return nothing(`No automation for ${site.path} has the label "${oneLine(event.labels.join('" or "'), 200)}".`);
  return (await senderRefusal(site, event.sender)) ?? startOnThread(site, wanted, event, delivery);
}

export async function onComment(site: Site, event: Of<"comment">, delivery: string): Promise<Handled> {
  const { id, body, issue, sender } = event;
  const ask = { id, body, author: sender };
  if (!isPersons(ask)) return nothing(sender.isBot ? `${sender.login} is a bot.` : "It is our own comment.");
  const commands = commandsIn(body);
  const cues = commands.flatMap((command) => cuesOf({ command }));
  const wanted = await automationsFor(site.queue, site.repo, cues);
  const [own] = issue.kind === "pull" ? await knownPullRequests(site.queue.db, site.key, { number: issue.number }) : [];
  if (wanted.length === 0 && !(own && commands.includes(OWN_COMMAND))) {
    return nothing(
      `No line of the comment, outside quotes and code, starts with the command of an automation for ${site.path}.`,
    );
  }
  return (
    (await senderRefusal(site, sender)) ??
    (own ? answerRemarks(site, own, sender, ask) : startOnThread(site, wanted, event, delivery, ask))
  );
}

export async function onReview(site: Site, { number, sender }: Of<"review">): Promise<Handled> {
  const [own] = await knownPullRequests(site.queue.db, site.key, { number });
  if (!own) return nothing(`Pull request ${number} is not ours.`);
  return (await senderRefusal(site, sender)) ?? answerRemarks(site, own, sender);
}

async function startOnThread(
  site: Site,
  automations: NamedAutomation[],
  event: Of<"label" | "comment">,
  delivery: string,
  ask?: Remark,
): Promise<Handled> {
  const { issue, sender } = event;
  const pull = issue.kind === "pull" ? await site.forge.getPullRequest(site.path, issue.number) : undefined;
  if (pull?.isFork)
    return nothing(`Pull request ${issue.number} comes from a fork, whose code never runs with our grants.`);
  if (pull && pull.state !== "open") return nothing(`Pull request ${issue.number} is ${pull.state}.`);
  const handled: Handled[] = [];
  for (const automation of automations) {
    const subject = `${pull ? "pull request" : "issue"} ${issue.number}`;
    handled.push(
      await startJob(site, automation, {
        what: event.kind === "label" ? `label:${event.at || delivery}` : `comment:${event.id}`,
        trigger: {
          by: sender.login,
          event: ask ? "command" : "label",
          delivery,
          subject,
          issue: pull ? undefined : issue.number,
        },
        thread: issue,
        // A person's branch is theirs, so we propose a change to it.
        fields: pull && { base: pull.branch },
        branchSuffix: pull ? `pull-${issue.number}` : issue.number,
        context: () => threadBrief(site.forge, site.path, issue, ask),
      }),
    );
  }
  return together(handled, "");
}

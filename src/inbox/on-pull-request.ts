import { absentOn } from "../forge/forge.ts";
import type { Handled } from "../store/deliveries.ts";
import { type KnownPullRequest, knownPullRequests, recordState, watchOnto } from "../store/pull-requests.ts";
import { nothing } from "./fates.ts";
import { answerConflict } from "./follow-ups.ts";
import type { Site } from "./services.ts";

/** The forge is asked, not the payload, since deliveries can come out of order. */
export async function onPull(site: Site, number: number): Promise<Handled> {
  const [own] = await knownPullRequests(site.queue.db, site.key, { number });
  if (!own) return nothing(`Pull request ${number} is not ours.`);
  return { fate: "recorded", reason: `Pull request ${number} is ${await lookAt(site, own)}.` };
}

export async function onPush(site: Site, branch: string): Promise<Handled> {
  return (await watchOnto(site.queue.db, site.key, branch)) > 0
    ? { fate: "recorded", reason: `Our open pull requests onto ${branch} will be checked for conflicts.` }
    : nothing(`No open pull request of ours has the base ${branch}.`);
}

/** Records how a pull request stands, and has it redone if it conflicts. */
export async function lookAt(site: Site, own: KnownPullRequest): Promise<KnownPullRequest["state"]> {
  // Not found may also mean that our access has lapsed, so it is not taken for closed.
  const pull = await site.forge.getPullRequest(site.path, own.number).catch(absentOn(404));
  if (!pull) return own.state;
  await recordState(site.queue.db, own, pull);
  if (pull.state === "open" && pull.mayConflict) await answerConflict(site, own, pull);
  return pull.state;
}

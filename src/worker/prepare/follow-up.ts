import type { Base } from "../../domain/change.ts";
import type { FollowUpTrigger } from "../../domain/event-triggers.ts";
import { hasBegun, lastEvent } from "../../domain/events.ts";
import type { Ending } from "../../domain/outcome.ts";
import { saveCommit } from "../../store/commits.ts";
import { workOn } from "../../store/publications.ts";
import { linkJob } from "../../store/pull-requests.ts";
import { commitPatch } from "../../workspace/commit.ts";
import { mergeOnto, patchBetween } from "../../workspace/merge.ts";
import type { Mirror } from "../../workspace/mirror.ts";
import { ownPullRequests } from "../publish/own-pull-requests.ts";
import type { Attempt } from "../services.ts";
import type { Plan } from "./plan.ts";

interface Followed {
  base: Base;
  /** The commit to which this job adds its own. With none, it replaces the branch. */
  parent?: string;
}

/**
 * Where a follow-up starts. Its base is the commit at which the branch left the base branch, never the branch itself:
 * so setup and checks still come from a commit that no agent wrote, and the gate judges the whole pull request.
 */
export async function followedBranch({ services, job, log }: Attempt, mirror: Mirror): Promise<Followed | undefined> {
  const { trigger, request } = job;
  const earlier = hasBegun(log.events) ? lastEvent(log.events, "follow-up.started")?.data : undefined;
  // Also for a job that is made from a follow-up's log. The branch may be gone by now, so it is not named.
  if (earlier?.parent) await mirror.fetchCommit(earlier.parent);
  if (trigger.kind !== "follow-up" || !request.branch) return undefined;
  await linkJob(services.db, job.id, { repoKey: job.repoKey, number: trigger.pullRequest });
  if (earlier) return earlier;

  const head = await mirror.remoteHead(request.branch);
  if (!head) return undefined;
  const base = await mirror.fetchBase(request.base);
  await mirror.fetchCommit(head, request.branch);
  const start =
    trigger.cause === "conflict"
      ? { head, base }
      : { head, parent: head, base: { ...base, commit: await mirror.text(["merge-base", base.commit, head]) } };
  await log.append({ type: "follow-up.started", data: start });
  return start;
}

/** Why a follow-up may not go on, now that its branch stands at `head`. */
export async function followUpObjection(
  attempt: Attempt,
  { repo, branch }: Plan,
  trigger: FollowUpTrigger,
  head: string | null,
): Promise<Ending | undefined> {
  const [pull] = await ownPullRequests(attempt, repo, { number: trigger.pullRequest });
  if (pull?.state === "closed") return { outcome: "declined_before", reason: `A person has closed ${pull.url}.` };
  if (pull?.state !== "open" || !head)
    return { outcome: "nothing_to_do", reason: "The pull request is merged, or its branch is gone." };
  if (head !== trigger.replaces && head !== lastEvent(attempt.log.events, "follow-up.started")?.data.head) {
    return {
      outcome: "human_owns_branch",
      reason: `Somebody pushed to ${branch} after this work began, so it was left alone. Ask again in a new comment.`,
    };
  }
  if (trigger.cause === "conflict" && (await workOn(attempt.services.db, repo.key, branch, head)) === "theirs") {
    return {
      outcome: "human_owns_branch",
      reason: `${branch} holds a commit that is not ours, so its conflict is left to a person.`,
    };
  }
}

/** Makes the pull request's work this job's change so far, so that the agent goes on from it. Ends a job that finds no conflict. */
export async function takeUpEarlierWork({ services, job, log }: Attempt, plan: Plan): Promise<Ending | undefined> {
  const { mirror, base, branch, settings, parent } = plan;
  const head = lastEvent(log.events, "follow-up.started")?.data.head;
  if (!head || hasBegun(log.events)) return undefined;
  const merge = parent ? undefined : await mergeOnto(mirror, head, base.commit);
  if (merge?.conflicts.length === 0)
    return { outcome: "nothing_to_do", reason: `${branch} merges into ${base.branch} without conflict.` };
  // Steps make the change again from the start, which for a lockfile is the only right way.
  if (merge && settings.steps) return undefined;
  const patch = merge?.patch ?? (await patchBetween(mirror, base.commit, head));
  if (patch.length === 0) return undefined;
  const title = `The earlier work on ${branch}`;
  const { stored, summary } = await commitPatch(mirror, base.commit, patch, {
    author: services.config.author,
    message: [title, "", ...(merge?.conflicts ?? []).map((path) => `Conflict: ${path}`)].join("\n"),
  });
  const commit = parent ?? summary.commit;
  await saveCommit(services.db, job.id, commit, stored);
  await log.append({ type: "change.taken", data: { change: { branch, ...summary, commit, title, leftOut: [] } } });
}

/** A follow-up's commit is judged even if it is empty, since the branch may hold a person's work that we never tested. */
export async function dropEmptyFollowUp({ log }: Attempt, { mirror, parent }: Plan): Promise<void> {
  const { change, gate } = log.progress;
  if (!parent || !gate || change?.tree !== (await mirror.text(["rev-parse", `${parent}^{tree}`]))) return;
  await log.append({ type: "change.taken", data: { change: null } }, { type: "gate.finished", data: gate });
}

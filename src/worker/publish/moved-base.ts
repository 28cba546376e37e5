import { commitMessage } from "../../forge/commit-message.ts";
import { listed } from "../../gate/naming.ts";
import { saveCommit } from "../../store/commits.ts";
import { commitPatch } from "../../workspace/commit.ts";
import { mergeOnto } from "../../workspace/merge.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import { earlierProposal } from "./own-pull-requests.ts";

/**
 * If the base branch has moved into conflict with the job's change, moves the job onto it and gives true.
 * The change then holds the conflicts, the agent is asked to resolve them, and the caller starts the pipeline again.
 * What comes of that is a new commit, so it needs a verdict and any approval of its own.
 */
export async function moveOntoBase(attempt: Attempt, plan: Plan): Promise<boolean> {
  const { services, job, log } = attempt;
  const { mirror, base: old, settings } = plan;
  const { change } = log.progress;
  // A pull request that is open already has its conflicts seen to by a follow-up of their own.
  if (!change || job.publishing || job.trigger.kind === "follow-up") return false;
  const base = await mirror.fetchBase(old.branch);
  if (base.commit === old.commit) return false;
  const { patch, conflicts } = await mergeOnto(mirror, change.commit, base.commit);
  if (conflicts.length === 0 || (await earlierProposal(attempt, plan.repo, plan.branch))) return false;

  const rebased = { type: "gate.rebased", data: { base, conflicts } } as const;
  // No agent is there to resolve what commands alone have made, so they make it again.
  if (settings.steps && !log.progress.agent) {
    await log.append(rebased, { type: "change.taken", data: { change: null } });
    return true;
  }

  const details = { author: services.config.author, message: commitMessage(change.title, "", job.id) };
  const made = patch.length > 0 ? await commitPatch(mirror, base.commit, patch, details) : undefined;
  if (made) await saveCommit(services.db, job.id, made.summary.commit, made.stored);
  const text = `${base.branch} has moved, and your checkout is now your change merged with it. These files conflict: ${listed(conflicts)}. Resolve them, keeping the intent of both sides, and end with the whole commit message again.`;
  await log.append(
    rebased,
    { type: "change.taken", data: { change: made ? { ...change, ...made.summary } : null } },
    { type: "model.prompt", data: { text } },
  );
  return true;
}

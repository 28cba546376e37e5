import pRetry from "p-retry";
import type { Change } from "../../domain/change.ts";
import { JobFailure } from "../../domain/errors.ts";
import type { Ending } from "../../domain/outcome.ts";
import { ForgeError } from "../../forge/forge.ts";
import { beginPublication } from "../../store/publications.ts";
import { fingerprintOf } from "../../workspace/fingerprint.ts";
import { GitError } from "../../workspace/git.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import { objectionToPublishing } from "./manners.ts";
import { hostOf } from "./own-pull-requests.ts";
import { Proposal } from "./proposal.ts";

/** For a longer wait the job is postponed, and frees its slot. */
const MAX_WAIT_IN_PLACE_MS = 2000;

/** Safe to repeat from any point: it looks before it pushes, and again before it opens a pull request. */
export async function publish(attempt: Attempt, plan: Plan, change: Change): Promise<Ending> {
  try {
    return await pRetry(() => pushAndPropose(attempt, plan, change), {
      retries: 3,
      minTimeout: 300,
      signal: attempt.signal,
      shouldRetry: ({ error }) => passesSoon(error),
    });
  } catch (cause) {
    if (!(cause instanceof GitError || cause instanceof ForgeError || cause instanceof JobFailure)) throw cause;
    const reason = `Could not publish ${plan.branch}: ${cause.message.replace(/\.$/, "")}. ${fixFor(cause.message)} and retry, which calls no model.`;
    throw new JobFailure("publish_failed", reason, { cause });
  }
}

async function pushAndPropose(attempt: Attempt, plan: Plan, change: Change): Promise<Ending> {
  const { services, job, log } = attempt;
  const { repo, mirror, branch, base, parent } = plan;
  const { commit } = change;
  const [head, host] = await Promise.all([mirror.remoteHead(branch), hostOf(attempt, repo)]);
  const fingerprint = host ? await fingerprintOf(mirror, base.commit, commit) : "";
  const proposal = host && new Proposal(attempt, plan, change, host, fingerprint);

  // Since an earlier try, people may have pushed on top of the commit, or merged it and deleted the branch.
  const wasBegun = log.events.some(
    ({ type, data }) => type === "publish.started" && data.commit === commit && data.branch === branch,
  );
  const isPushed = head === commit || (wasBegun && ((await proposal?.exists()) || (await holds(plan, head, commit))));
  const objection = isPushed ? undefined : await objectionToPublishing(attempt, plan, head, fingerprint);
  if (objection) return objection;

  if (!(await beginPublication(services.db, job, { branch, commit, parent })))
    throw new Error("The job is no longer this worker's to publish");
  await log.append({ type: "publish.started", data: { branch, commit, expectedHead: head } });
  if (!isPushed) await mirror.push(commit, branch, head);
  if (proposal) return proposal.make();
  await log.append({ type: "publish.finished", data: { pullRequest: null } });
  return { outcome: "branch_pushed", reason: `Pushed ${branch}; review it and merge it into ${base.branch}.` };
}

async function holds({ mirror, branch }: Plan, head: string | null, commit: string): Promise<boolean> {
  if (!head) return false;
  await mirror.fetchCommit(head, branch);
  return (await mirror.text(["rev-list", "-1", commit, "--not", head])) === "";
}

function passesSoon(error: Error): boolean {
  // Somebody moved the branch between our look and our push. The next look tells who.
  if (error instanceof GitError)
    return /stale info|cannot lock ref|failed to update ref|reference already exists/.test(error.message);
  return error instanceof ForgeError && error.isTransient && (error.retryAfterMs ?? 0) <= MAX_WAIT_IN_PLACE_MS;
}

function fixFor(complaint: string): string {
  if (/workflows?`? (permission|scope)/i.test(complaint)) return "Give the App or token the permission for workflows";
  return "Mend that";
}

import pRetry from "p-retry";
import type { Change } from "../domain/change.ts";
import { JobFailure } from "../domain/errors.ts";
import type { PullRequest } from "../domain/forge.ts";
import type { Ending } from "../domain/outcome.ts";
import { type Forge, ForgeError, type PullRequestDraft } from "../forge/forge.ts";
import { pullRequestBody } from "../forge/pull-request-body.ts";
import { beginPublication, isOurCommit } from "../store/publications.ts";
import { GitError } from "../workspace/git.ts";
import type { Plan } from "./plan.ts";
import type { Attempt } from "./services.ts";

/** Safe to repeat from any point: it looks before it pushes, and again before it opens a pull request. */
export async function publish(attempt: Attempt, plan: Plan, change: Change): Promise<Ending> {
  try {
    return await pushAndPropose(attempt, plan, change);
  } catch (cause) {
    if (!(cause instanceof GitError || cause instanceof ForgeError || cause instanceof JobFailure)) throw cause;
    const reason = `Could not publish ${plan.branch}: ${cause.message.replace(/\.$/, "")}. Mend that and retry, which calls no model.`;
    throw new JobFailure("publish_failed", reason, { cause });
  }
}

async function pushAndPropose(attempt: Attempt, plan: Plan, { commit, title }: Change): Promise<Ending> {
  const { services, job, log, signal } = attempt;
  const { repo, mirror, branch, base } = plan;
  const head = await mirror.remoteHead(branch);
  if (head && !(await isOurCommit(services.db, job.repoKey, branch, head))) {
    const reason = `${branch} ends in a commit that is not ours, so it was left alone. Retry with another branch (--branch).`;
    return { outcome: "human_owns_branch", reason };
  }

  if (!(await beginPublication(services.db, job, branch, commit)))
    throw new Error("The job is no longer this worker's to publish");
  await log.append({ type: "publish.started", data: { branch, commit, expectedHead: head } });
  if (head !== commit) await mirror.push(commit, branch, head);
  if (!repo.forge) {
    await log.append({ type: "publish.finished", data: { pullRequest: null } });
    return { outcome: "branch_pushed", reason: `Pushed ${branch}; review it and merge it into ${base.branch}.` };
  }

  const { path } = repo.forge;
  const forge = await services.forges.get(repo.forge.name);
  const receiptUrl = services.publicUrl && `${services.publicUrl}/v1/jobs/${job.id}`;
  const body = services.redactor.text(
    pullRequestBody({ ...log.progress, id: job.id, task: job.request.task, receiptUrl }),
  );
  const pullRequest = await pRetry(() => propose(forge, path, { base: base.branch, branch, title, body }), {
    retries: 4,
    minTimeout: 500,
    signal,
    shouldRetry: ({ error }) => error instanceof ForgeError && error.isTransient,
  });
  await log.append({ type: "publish.finished", data: { pullRequest: pullRequest.found } });
  // One that this job opened, on an earlier try whose answer was lost, counts as opened.
  const replaced = log.events.some(
    ({ type, data }) => type === "publish.started" && ![null, commit].includes(data.expectedHead),
  );
  return pullRequest.existed && replaced
    ? { outcome: "pr_updated", reason: `Updated ${pullRequest.found.url} for review.` }
    : { outcome: "pr_opened", reason: `Opened ${pullRequest.found.url} for review.` };
}

async function propose(
  forge: Forge,
  repo: string,
  draft: PullRequestDraft,
): Promise<{ found: PullRequest; existed: boolean }> {
  const open = await forge.findOpenPullRequest(repo, draft.branch);
  const found = await (open ? forge.updatePullRequest(repo, open.number, draft) : forge.openPullRequest(repo, draft));
  return { found, existed: open !== undefined };
}

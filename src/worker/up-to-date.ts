import type { PullRequest } from "../domain/forge.ts";
import { getJob } from "../store/jobs.ts";
import { ownPullRequests } from "./own-pull-requests.ts";
import type { Plan } from "./plan.ts";
import type { Attempt } from "./services.ts";

/** The branch's open pull request, if it was made for this same work and verified on the base as it stands now. */
export async function upToDatePullRequest(
  attempt: Attempt,
  { repo, branch, base }: Plan,
): Promise<PullRequest | undefined> {
  const [pull] = await ownPullRequests(attempt, repo, { branch, state: "open" });
  if (pull?.baseCommit !== base.commit || pull.base !== base.branch) return undefined;
  const { request } = await getJob(attempt.services.db, pull.jobId);
  const [earlier, asked] = [request, attempt.job.request].map(({ task, steps }) => JSON.stringify([task, steps]));
  return earlier === asked ? { number: pull.number, url: pull.url, state: pull.state } : undefined;
}

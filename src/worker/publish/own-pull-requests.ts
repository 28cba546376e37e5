import type { PullRequest } from "../../domain/forge.ts";
import type { Repo } from "../../domain/repo.ts";
import { absentOn, type Forge } from "../../forge/forge.ts";
import { mark } from "../../forge/pull-request-text.ts";
import { type KnownPullRequest, knownPullRequests, recordState } from "../../store/pull-requests.ts";
import type { Attempt } from "../services.ts";

export interface Hosted {
  forge: Forge;
  /** `owner/name` there. */
  path: string;
}

export async function hostOf({ services }: Attempt, { forge }: Repo): Promise<Hosted | undefined> {
  return forge && { forge: await services.forges.get(forge.name), path: forge.path };
}

/** Ours that match, newest first, as they stand on the forge now: no webhook may have told us of a merge. */
export async function ownPullRequests(
  attempt: Attempt,
  repo: Repo,
  only: Parameters<typeof knownPullRequests>[2],
): Promise<KnownPullRequest[]> {
  const { db } = attempt.services;
  const host = await hostOf(attempt, repo);
  if (!host) return [];
  const known = await knownPullRequests(db, repo.key, only);
  // A branch gathers closed ones for years, and only its last can be reopened.
  const unsure = known.filter(({ state }, index) => state === "open" || (state === "closed" && index === 0));
  for (const pull of unsure) {
    const now = await host.forge.getPullRequest(host.path, pull.number).catch(absentOn(404));
    await recordState(db, pull, now ?? { state: "closed", closedAt: null });
  }
  return unsure.length > 0 ? knownPullRequests(db, repo.key, only) : known;
}

/** The one in which an earlier attempt of this job proposed a commit, whether or not it heard the forge's answer. */
export async function earlierProposal(attempt: Attempt, repo: Repo, branch: string): Promise<PullRequest | undefined> {
  const marks = attempt.log.events.flatMap(({ type, data }) => (type === "publish.started" ? mark(data.commit) : []));
  const host = marks.length > 0 && (await hostOf(attempt, repo));
  if (!host) return undefined;
  const found = await host.forge.findPullRequests(host.path, branch);
  return (
    found.find(({ body }) => marks.some((each) => body.includes(each))) ??
    (await ownPullRequests(attempt, repo, { branch })).find(({ jobId }) => jobId === attempt.job.id)
  );
}

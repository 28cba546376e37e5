import { lastEvent } from "../../domain/events.ts";
import type { Ending } from "../../domain/outcome.ts";
import { plural } from "../../domain/text.ts";
import { workOn } from "../../store/publications.ts";
import { knownPullRequests, linkJob, recordVerifiedOn } from "../../store/pull-requests.ts";
import { followUpObjection } from "../prepare/follow-up.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import { earlierProposal, hostOf, ownPullRequests } from "./own-pull-requests.ts";

/** Why the job's work could not be published whatever it is, asked before any money is spent on it. */
export async function objectionBeforeWork(attempt: Attempt, plan: Plan): Promise<Ending | undefined> {
  const { settings, mirror, branch } = plan;
  const { job, log } = attempt;
  // A follow-up has a change from its start, and its branch can move between a job and its retry or fork.
  const isPaidFor = job.trigger.kind === "follow-up" ? lastEvent(log.events, "publish.started") : log.progress.change;
  if (settings.dryRun || isPaidFor) return undefined;
  // A branch that is named after the job cannot exist yet.
  const head = settings.branch ? await mirror.remoteHead(branch) : null;
  return (await branchObjection(attempt, plan, head)) ?? limitObjection(attempt, plan);
}

/** Why this change may not be pushed over `head`. */
export async function objectionToPublishing(
  attempt: Attempt,
  plan: Plan,
  head: string | null,
  fingerprint: string,
): Promise<Ending | undefined> {
  if (attempt.job.trigger.kind === "follow-up") return branchObjection(attempt, plan, head);
  return (
    (await branchObjection(attempt, plan, head)) ??
    (await repeatObjection(attempt, plan, fingerprint)) ??
    (await endedObjection(attempt, plan)) ??
    limitObjection(attempt, plan)
  );
}

async function branchObjection(attempt: Attempt, plan: Plan, head: string | null): Promise<Ending | undefined> {
  const { services, job } = attempt;
  const { repo, branch } = plan;
  if (job.trigger.kind === "follow-up") return followUpObjection(attempt, plan, job.trigger, head);
  const work = head ? await workOn(services.db, repo.key, branch, head) : "ours";
  if (work === "ours") return undefined;

  const [last] = await ownPullRequests(attempt, repo, { branch });
  if (work === "reviewed" && last?.state !== "open") return undefined;
  // A branch that outlives its merge holds nothing that could be lost.
  if (last?.state === "merged" && head === (await mergedHead(attempt, plan, last.number))) return undefined;
  const holds = work === "reviewed" ? "work that a reviewer asked for" : "a commit that is not ours";
  return {
    outcome: "human_owns_branch",
    reason: `${branch} holds ${holds}, so it was left alone. Merge or delete it, or retry with another branch (--branch).`,
  };
}

async function mergedHead(attempt: Attempt, { repo, mirror }: Plan, number: number): Promise<string | undefined> {
  const ref = (await hostOf(attempt, repo))?.forge.pullRequestRef(number) ?? "";
  return /^\w+/.exec(await mirror.text(["ls-remote", "--", mirror.remote.url, ref], { remote: mirror.remote }))?.[0];
}

async function repeatObjection(
  attempt: Attempt,
  { repo, branch, base }: Plan,
  fingerprint: string,
): Promise<Ending | undefined> {
  const { services, job, log } = attempt;
  const [same] = (await ownPullRequests(attempt, repo, { fingerprint })).filter((pull) => pull.base === base.branch);
  // If it was merged before this job began and can be made again, it has been undone since.
  if (!same || (same.state === "merged" && Number(same.closedAt) < Number(job.createdAt))) return undefined;
  const { number, url, state } = same;
  await linkJob(services.db, job.id, same);
  await log.append({ type: "publish.finished", data: { pullRequest: { number, url, state } } });
  if (state === "closed") {
    return {
      outcome: "declined_before",
      reason: `A person closed ${url}, which held this same change. Reopen that one if it is wanted.`,
    };
  }
  if (same.branch === branch) await recordVerifiedOn(services.db, same, base.commit);
  return { outcome: "duplicate", reason: `${url}, from job ${same.jobId}, already holds this same change.` };
}

/** A retry can come to another commit, but a job has one pull request. */
async function endedObjection(attempt: Attempt, { repo, branch }: Plan): Promise<Ending | undefined> {
  const pull = await earlierProposal(attempt, repo, branch);
  if (!pull || pull.state === "open") return undefined;
  return {
    outcome: pull.state === "merged" ? "duplicate" : "declined_before",
    reason: `This job's pull request, ${pull.url}, has been ${pull.state}. For more work, submit a new job.`,
  };
}

async function limitObjection(attempt: Attempt, { repo, branch, settings }: Plan): Promise<Ending | undefined> {
  const { maxOpen } = settings.pullRequest;
  if (attempt.job.trigger.kind === "follow-up") return undefined;
  if ((await knownPullRequests(attempt.services.db, repo.key, { state: "open" })).length < maxOpen) return undefined;
  const open = await ownPullRequests(attempt, repo, { state: "open" });
  if (open.length < maxOpen || open.some((pull) => pull.branch === branch)) return undefined;
  const fix = "Merge or close one, or raise pullRequest.maxOpen, then retry";
  return {
    outcome: "pr_limit",
    reason: `This repository has ${plural(open.length, "open pull request")} of ours, which is its limit. ${fix}.`,
  };
}

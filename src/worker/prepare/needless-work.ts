import { isDeepStrictEqual } from "node:util";
import { hasBegun } from "../../domain/events.ts";
import type { Ending } from "../../domain/outcome.ts";
import { needsAgent } from "../../domain/workflow.ts";
import { budgetSpent } from "../../queue/budgets.ts";
import { publisherOf } from "../../store/automation-jobs.ts";
import { getJob, type Job } from "../../store/jobs.ts";
import { ownPullRequests } from "../publish/own-pull-requests.ts";
import type { Attempt } from "../services.ts";
import type { Plan } from "./plan.ts";

interface Standing {
  name: string;
  madeBy: Job;
}

/** Ends a job before its first sandbox, if that would be started for nothing. */
export async function needlessWork(attempt: Attempt, plan: Plan): Promise<Ending | undefined> {
  const { services, job, log } = attempt;
  if (hasBegun(log.events)) return undefined;
  // An "if" may see work that the base does not show, such as a new release, and a retry is a person's wish.
  const isRoutine =
    job.trigger.kind === "schedule" && !plan.settings.if && !log.events.some(({ type }) => type === "job.retried");
  const proposal = isRoutine && (await standingProposal(attempt, plan));
  if (proposal) {
    return {
      outcome: "nothing_to_do",
      reason: `${proposal} is up to date with ${plan.base.branch}, so no model was called.`,
    };
  }
  const reason = needsAgent(plan.settings.steps) && (await budgetSpent(services.queue, job));
  return reason ? { outcome: "budget_spent", reason } : undefined;
}

/** The open pull request, or with no forge the branch, that already holds this work on this base. */
async function standingProposal(attempt: Attempt, plan: Plan): Promise<string | undefined> {
  const standing = await (plan.repo.forge ? pullRequestOnBase : branchOnBase)(attempt, plan);
  const workOf = ({ request }: Job): unknown => [request.task, request.steps];
  return standing && isDeepStrictEqual(workOf(standing.madeBy), workOf(attempt.job)) ? standing.name : undefined;
}

async function pullRequestOnBase(attempt: Attempt, { repo, branch, base }: Plan): Promise<Standing | undefined> {
  const [pull] = await ownPullRequests(attempt, repo, { branch, state: "open" });
  if (pull?.baseCommit !== base.commit || pull.base !== base.branch) return undefined;
  return { name: pull.url, madeBy: await getJob(attempt.services.db, pull.jobId) };
}

async function branchOnBase({ services, job }: Attempt, { mirror, branch, base }: Plan): Promise<Standing | undefined> {
  const head = await mirror.remoteHead(branch);
  const madeBy = head ? await publisherOf(services.db, job.repoKey, branch, head) : undefined;
  return madeBy?.progress.base?.commit === base.commit ? { name: branch, madeBy } : undefined;
}

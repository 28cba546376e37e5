import type { FollowUpTrigger } from "../domain/event-triggers.ts";
import type { Account, CiRun } from "../domain/forge-events.ts";
import { isActive } from "../domain/outcome.ts";
import { locateRepo } from "../domain/repo.ts";
import { resolveSettings } from "../domain/settings.ts";
import { plural } from "../domain/text.ts";
import type { PullRequestDetails, Remark } from "../forge/forge.ts";
import { UNTRUSTED_NOTICE } from "../forge/untrusted.ts";
import { submit } from "../queue/queue.ts";
import type { Handled } from "../store/deliveries.ts";
import { followUpsOf } from "../store/event-jobs.ts";
import { getJob, type Job } from "../store/jobs.ts";
import { workOn } from "../store/publications.ts";
import { type KnownPullRequest, recordState } from "../store/pull-requests.ts";
import { addNote, showJobIn } from "../store/threads.ts";
import { nothing, started } from "./fates.ts";
import { requestNow, taskOf } from "./follow-up-request.ts";
import { isPersons, remarksText } from "./issue.ts";
import type { Site } from "./services.ts";

interface FollowUp extends Pick<FollowUpTrigger, "by" | "cause" | "remarks"> {
  /** Follow-ups with the same cause and `what` are one. */
  what: string;
  ask(): Promise<string>;
  /** Runs the job's steps again, if it has any. */
  rerunsSteps?: boolean;
}

/** One job answers all that this person has asked and no job has answered, so a review of ten comments costs one. */
export async function answerRemarks(
  site: Site,
  own: KnownPullRequest,
  sender: Account,
  command?: Remark,
): Promise<Handled> {
  const earlier = await followUpsOf(site.queue.db, site.key, own.number);
  const answered = new Set(earlier.filter((job) => !job.outcome || job.status === "succeeded").flatMap(remarksOf));
  const remarks = [
    ...(await site.forge.listReviewRemarks(site.path, own.number)),
    ...(command ? [command] : []),
  ].filter((remark) => remark.author.login === sender.login && isPersons(remark) && !answered.has(remark.id));
  const last = remarks.at(-1);
  if (!last) return nothing(`${sender.login} has asked for nothing that no job has taken up.`);
  const intro = `Address these review comments on your pull request. If they ask for no change, change nothing and say why. ${UNTRUSTED_NOTICE}`;
  return followUp(site, own, {
    ...{ by: sender.login, cause: "review", remarks: remarks.map(({ id }) => id), what: last.id },
    ask: async () => [intro, ...remarksText(remarks)].join("\n\n"),
  });
}

/** One try for each commit, however many of its workflows fail. */
export function answerFailedCi(
  site: Site,
  own: KnownPullRequest,
  run: CiRun,
  sender: Account,
  brief: () => Promise<string>,
): Promise<Handled> {
  const intro = "Make CI pass on your pull request. If your change is not the cause, change nothing and say why.";
  return followUp(site, own, {
    by: sender.login,
    cause: "ci",
    remarks: [],
    what: run.commit,
    ask: async () => `${intro}\n\n${await brief()}`,
  });
}

export async function answerConflict(
  site: Site,
  own: KnownPullRequest,
  { head, base }: PullRequestDetails,
): Promise<Handled> {
  const { db } = site.queue;
  const work = await workOn(db, site.key, own.branch, head);
  const earlier = await followUpsOf(db, site.key, own.number);
  if (work === "theirs") return nothing("The branch holds a person's commit.");
  if (earlier.some((job) => !job.outcome)) return nothing("Another follow-up has not ended.");
  return followUp(site, own, {
    ...{ by: "pullwright", cause: "conflict", what: `${head}:${await site.forge.branchHead(site.path, base)}` },
    // The new commit takes the place of those that answered them.
    remarks: work === "reviewed" ? earlier.filter(({ outcome }) => outcome === "pr_updated").flatMap(remarksOf) : [],
    rerunsSteps: work === "ours",
    ask: async () =>
      `Redo your pull request on the new ${base}, with which it conflicts. The checkout holds the two merged, with conflict markers, and \`git log -1\` lists the files. Keep the intent of both sides. Then describe the whole change, not the merge.`,
  });
}

async function followUp(
  site: Site,
  own: KnownPullRequest,
  { what, ask, rerunsSteps, ...about }: FollowUp,
): Promise<Handled> {
  const { queue, forge, path } = site;
  const { db, config } = queue;
  const thread = { kind: "pull", number: own.number } as const;
  const key = `follow-up:${site.key}:${own.number}:${about.cause}:${what}`;
  const earlier = await followUpsOf(db, site.key, own.number);
  // A conflict may prove to be none, which is not worth a notification.
  const show = async (job: Job): Promise<void> => (about.cause === "conflict" ? undefined : showJobIn(db, thread, job));
  const same = earlier.find((job) => job.key === key);
  if (same && same === earlier.at(-1) && isActive(same.status)) await show(same);
  if (same) return nothing(`This has already started job ${same.id}.`);

  const pull = await forge.getPullRequest(path, own.number);
  await recordState(db, own, pull);
  if (pull.state !== "open") return nothing(`Pull request ${own.number} is ${pull.state}.`);
  const origin = await getJob(db, own.jobId);
  const refuse = (reason: string): Promise<Handled> =>
    addNote(db, site.key, thread, reason).then(() => nothing(reason));
  const current = await requestNow(site, origin);
  if ("refusal" in current) return refuse(current.refusal);
  const { steps, if: _condition, ...stepless } = current;
  const { maxFollowUps } = resolveSettings(stepless, locateRepo(site.repo, config.forges), config).pullRequest;
  const count = earlier.filter((job) => job.status !== "skipped" || job.progress.usage.steps > 0).length;
  if (count >= maxFollowUps) {
    return refuse(
      `No job was started: this pull request has had ${plural(count, "follow-up")}, which is its limit (pullRequest.maxFollowUps).`,
    );
  }

  const work = steps && rerunsSteps ? current : { ...stepless, task: taskOf(await ask(), origin, earlier) };
  const request = { ...work, base: pull.base, branch: own.branch };
  const issue = "issue" in origin.trigger ? origin.trigger.issue : undefined;
  const trigger = {
    kind: "follow-up",
    ...about,
    pullRequest: own.number,
    automation: origin.trigger.automation,
    issue,
  } as const;
  const { job } = await submit(queue, { request, trigger, key });
  await show(job);
  return started(job);
}

function remarksOf({ trigger }: Job): string[] {
  return trigger.kind === "follow-up" ? trigger.remarks : [];
}

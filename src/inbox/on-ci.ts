import picomatch from "picomatch";
import { ConflictError } from "../domain/errors.ts";
import type { CiRun, ForgeEvent } from "../domain/forge-events.ts";
import { oneLine } from "../domain/text.ts";
import { relevantPart } from "../forge/ci-log.ts";
import { absentOn } from "../forge/forge.ts";
import { UNTRUSTED_NOTICE, untrusted } from "../forge/untrusted.ts";
import { cancel } from "../queue/actions.ts";
import { automationsFor } from "../queue/automations.ts";
import type { Handled } from "../store/deliveries.ts";
import { recentJobsAbout } from "../store/event-jobs.ts";
import { branchesThatGot } from "../store/publications.ts";
import { knownPullRequests } from "../store/pull-requests.ts";
import { nothing, together } from "./fates.ts";
import { answerFailedCi } from "./follow-ups.ts";
import type { Site } from "./services.ts";
import { startJob } from "./start-job.ts";

const MAX_LOG_CHARS = 7000;

/** Nobody's permission is asked here: only those who may write can put a commit on a branch of the repository. */
export async function onCi(
  site: Site,
  { run, sender }: Extract<ForgeEvent, { kind: "ci" }>,
  delivery: string,
): Promise<Handled> {
  if (run.isFork) return nothing("The run is of a fork's code, which never runs with our grants.");
  const context = (): Promise<string> => failureBrief(site, run);
  const ownPulls = await knownPullRequests(site.queue.db, site.key, { state: "open", branch: run.branch });
  const pushedTo = run.passed ? [] : await branchesThatGot(site.queue.db, site.key, run.commit);
  for (const own of ownPulls.filter(({ branch }) => pushedTo.includes(branch))) {
    if (await isHeadOf(site, own.branch, run)) return answerFailedCi(site, own, run, sender, context);
  }
  if (run.branch && ownPulls.length > 0) {
    return nothing(
      run.passed
        ? "The run passed."
        : "The run is of a person's commit on our pull request, or of an earlier one of ours.",
    );
  }

  const handled: Handled[] = [];
  for (const automation of await automationsFor(site.queue, site.repo, ["ciFailed"])) {
    const wanted = automation.definition.on?.ciFailed;
    if (!wanted || !(wanted.workflows?.some((pattern) => matches(run.workflow, pattern)) ?? true)) continue;
    const branch = await branchAmong(site, wanted.branches, run);
    if (!branch) continue;
    const subject = `"${oneLine(run.workflow, 200)}" on ${branch}`;
    const check = Object.entries(wanted.checks ?? {}).find(([pattern]) => matches(run.workflow, pattern))?.[1];
    const trigger = { by: sender.login, event: "ciFailed", delivery, subject, check } as const;
    const occasion = { what: run.commit, trigger, fields: { base: branch }, branchSuffix: branch, context };
    handled.push(await (run.passed ? cancelFixes(site, subject, branch, run) : startJob(site, automation, occasion)));
  }
  return together(
    handled,
    `No automation for ${site.path} watches "${oneLine(run.workflow, 200)}" on ${run.branch ?? "a branch that ends in this commit"}.`,
  );
}

/** A name such as "test (20)" reads as a glob, and is meant as it stands. */
function matches(name: string, pattern: string): boolean {
  return name.toLowerCase() === pattern.toLowerCase() || picomatch.isMatch(name, pattern, { nocase: true, bash: true });
}

async function isHeadOf({ forge, path }: Site, branch: string, run: CiRun): Promise<boolean> {
  return (await forge.branchHead(path, branch)) === run.commit;
}

async function branchAmong(site: Site, patterns: string[], run: CiRun): Promise<string | undefined> {
  if (run.branch !== undefined) return picomatch.isMatch(run.branch, patterns) ? run.branch : undefined;
  for (const name of patterns) if (!picomatch.scan(name).isGlob && (await isHeadOf(site, name, run))) return name;
}

async function cancelFixes(site: Site, subject: string, branch: string, run: CiRun): Promise<Handled> {
  const open = (await recentJobsAbout(site.queue.db, site.key, subject)).filter((job) => !job.outcome);
  if (open.length === 0) return nothing("The run passed.");
  // The run of an earlier commit can end after that of the commit that broke the branch.
  const failedAt = (key: string | null): boolean => key?.endsWith(run.commit) === true;
  if (!open.some(({ key }) => failedAt(key)) && !(await isHeadOf(site, branch, run)))
    return nothing("The run passed, but on an earlier commit.");
  const jobs: string[] = [];
  for (const { id } of open) {
    await cancel(site.queue, id, `a passing run of ${subject}`).then(
      () => jobs.push(id),
      (error) => (error instanceof ConflictError ? undefined : Promise.reject(error)),
    );
  }
  return jobs.length > 0
    ? { fate: "recorded", reason: `The run passed, so job ${jobs.join(", ")} was cancelled.`, jobs }
    : nothing("The run passed, too late to cancel the job.");
}

async function failureBrief({ forge, path }: Site, { workflow, commit, runId, summary }: CiRun): Promise<string> {
  // Logs expire, and a token may lack the right to read them.
  const logs = runId === undefined ? [] : ((await forge.failedLogs(path, runId).catch(absentOn(403, 404, 410))) ?? []);
  return [
    `CI failed on commit ${commit.slice(0, 10)}. ${UNTRUSTED_NOTICE}`,
    ...logs.map(({ name, text }) => untrusted(`log of ${workflow} / ${name}`, relevantPart(text), MAX_LOG_CHARS)),
    ...(logs.length === 0
      ? [untrusted(`report of ${workflow}`, summary || "(No log could be read.)", MAX_LOG_CHARS)]
      : []),
  ].join("\n\n");
}

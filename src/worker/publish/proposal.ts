import type { Change } from "../../domain/change.ts";
import { gateSummary } from "../../domain/gate.ts";
import type { Ending } from "../../domain/outcome.ts";
import { ForgeError, type PullRequestDetails, type PullRequestDraft } from "../../forge/forge.ts";
import { pullRequestBody } from "../../forge/pull-request-body.ts";
import { mark, pullRequestText, templateAmong } from "../../forge/pull-request-text.ts";
import { withoutUntrusted } from "../../forge/untrusted.ts";
import { getJob } from "../../store/jobs.ts";
import {
  type KnownPullRequest,
  knownPullRequests,
  linkJob,
  recordState,
  recordVerifiedOn,
  savePullRequest,
} from "../../store/pull-requests.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import type { Hosted } from "./own-pull-requests.ts";

/** All that is done on the forge for a commit that has been pushed. Each part can be done twice. */
export class Proposal {
  readonly #attempt: Attempt;
  readonly #plan: Plan;
  readonly #change: Change;
  readonly #host: Hosted;
  readonly #fingerprint: string;

  constructor(attempt: Attempt, plan: Plan, change: Change, host: Hosted, fingerprint: string) {
    this.#attempt = attempt;
    this.#plan = plan;
    this.#change = change;
    this.#host = host;
    this.#fingerprint = fingerprint;
  }

  /** Whether a pull request, open or not, already describes this commit. */
  async exists(): Promise<boolean> {
    return (await this.#host.forge.findPullRequests(this.#host.path, this.#plan.branch)).some((pull) =>
      this.#describes(pull),
    );
  }

  async make(): Promise<Ending> {
    const { services, job, log } = this.#attempt;
    const { forge, path } = this.#host;
    const { gate } = log.progress;
    if (gate?.checks.length) {
      const status = { passed: gate.passed, description: gateSummary(gate), url: this.#receiptUrl };
      await this.#extra("set the commit status", forge.setStatus(path, this.#change.commit, status));
    }

    const pull =
      job.trigger.kind === "follow-up" ? await this.#followUp(job.trigger.pullRequest) : await this.#openOrUpdate();
    const { number, url, state } = pull;
    const known = await this.#known(number);
    await recordState(services.db, known, pull);
    await linkJob(services.db, job.id, known);
    // One that this job opened, on an earlier try whose answer was lost, counts as opened.
    const isOpener = known.openedBy === job.id;
    if (isOpener && state === "open") await this.#addLabelsAndReviewers(number);
    await log.append({ type: "publish.finished", data: { pullRequest: { number, url, state } } });
    return isOpener
      ? { outcome: "pr_opened", reason: `Opened ${url} for review.` }
      : { outcome: "pr_updated", reason: `Updated ${url} for review.` };
  }

  async #openOrUpdate(): Promise<PullRequestDetails> {
    const { services, job } = this.#attempt;
    const { repo, branch, base } = this.#plan;
    const { forge, path } = this.#host;
    const found = await forge.findPullRequests(path, branch);
    const open = found.find(({ state }) => state === "open");
    const pull =
      found.find((each) => this.#describes(each)) ??
      (open
        ? await this.#rewrite(open, await this.#draft(job.request.task))
        : await forge.openPullRequest(path, await this.#draft(job.request.task)));
    await savePullRequest(services.db, {
      ...{ ...pull, repoKey: repo.key, repo: job.request.repo, jobId: job.id },
      ...{ title: this.#change.title, fingerprint: this.#fingerprint, baseCommit: base.commit },
    });
    return pull;
  }

  /** An added commit speaks for itself. One that replaces the branch needs the description to be true of it. */
  async #followUp(number: number): Promise<PullRequestDetails> {
    const { db } = this.#attempt.services;
    const pull = await this.#host.forge.getPullRequest(this.#host.path, number);
    if (this.#plan.parent) return pull;
    const known = await this.#known(number);
    await recordVerifiedOn(db, { ...known, fingerprint: this.#fingerprint }, this.#plan.base.commit);
    const draft = await this.#draft((await getJob(db, known.jobId)).request.task);
    return this.#rewrite(pull, { ...draft, title: known.title });
  }

  /** A description without our mark is a person's. */
  async #rewrite(pull: PullRequestDetails, draft: PullRequestDraft): Promise<PullRequestDetails> {
    if (pull.body && !pull.body.includes(mark())) return pull;
    return this.#host.forge.updatePullRequest(this.#host.path, pull.number, draft);
  }

  async #draft(task: string): Promise<PullRequestDraft> {
    const { services, job, log } = this.#attempt;
    const { base, branch, baseTree, settings } = this.#plan;
    const { title, commit } = this.#change;
    const account = pullRequestBody({
      ...log.progress,
      id: job.id,
      task: withoutUntrusted(task),
      receiptUrl: this.#receiptUrl,
    });
    const template = await baseTree.read(templateAmong(baseTree.entries.keys()) ?? "");
    const closes = "issue" in job.trigger ? job.trigger.issue : undefined;
    const body = services.redactor.text(pullRequestText(account, { template, closes, commit }));
    return { base: base.branch, branch, title, body, isDraft: settings.pullRequest.draft };
  }

  async #addLabelsAndReviewers(number: number): Promise<void> {
    const { forge, path } = this.#host;
    const { labels, reviewers } = this.#plan.settings.pullRequest;
    if (labels.length > 0) await this.#extra("add the labels", forge.addLabels(path, number, labels));
    if (reviewers.length > 0) await this.#extra("request reviews", forge.requestReviews(path, number, reviewers));
  }

  /** A reviewer who has left, or a token that may not set statuses, is no reason to fail a published change. */
  async #extra(what: string, call: Promise<void>): Promise<void> {
    await call.catch((error) => {
      if (!(error instanceof ForgeError) || error.isTransient) throw error;
      return this.#attempt.log.append({ type: "job.note", data: { text: `Could not ${what}: ${error.message}` } });
    });
  }

  async #known(number: number): Promise<KnownPullRequest> {
    return (await knownPullRequests(this.#attempt.services.db, this.#plan.repo.key, { number }))[0] as KnownPullRequest;
  }

  #describes({ body }: PullRequestDetails): boolean {
    return body.includes(mark(this.#change.commit));
  }

  get #receiptUrl(): string | undefined {
    const { services, job } = this.#attempt;
    return services.publicUrl && `${services.publicUrl}/jobs/${job.id}`;
  }
}

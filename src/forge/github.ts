import type { ForgeConfig } from "../domain/forge.ts";
import type { Account, Issue, Thread } from "../domain/forge-events.ts";
import type { Redactor } from "../domain/redactor.ts";
import { oneLine } from "../domain/text.ts";
import {
  absentOn,
  type CommitStatus,
  type Forge,
  ForgeError,
  type JobLog,
  type PullRequestDetails,
  type PullRequestDraft,
  type Remark,
  STATUS_CONTEXT,
  splitReviewers,
} from "./forge.ts";
import { GitHubAccess } from "./github-access.ts";
import { detailsOf, fromBranch, issueOf, remarkOf } from "./github-shapes.ts";

const PAGE = { per_page: 100 };
const MAX_STATUS_CHARS = 140;

export class GitHub implements Forge {
  readonly #access: GitHubAccess;
  #login?: string;

  constructor(config: ForgeConfig, secret: string | undefined, redactor: Redactor) {
    this.#access = new GitHubAccess(config, secret, redactor);
  }

  async gitCredentials(repo: string): Promise<{ username: string; password: string } | undefined> {
    const password = await this.#access.freshToken(repo);
    return password ? { username: "x-access-token", password } : undefined;
  }

  async ownLogin(): Promise<string | undefined> {
    this.#login ??= await this.#access
      .asSelf(async ({ apps, users }) =>
        this.#access.isApp
          ? `${(await apps.getAuthenticated()).data?.slug}[bot]`
          : (await users.getAuthenticated()).data.login,
      )
      // A workflow's token has no user.
      .catch(absentOn(403, 404));
    return this.#login;
  }

  async listRepositories(): Promise<string[]> {
    const access = this.#access;
    const repos = await access.asSelf(async (self) => {
      if (!access.isApp) return self.paginate(self.repos.listForAuthenticatedUser, PAGE);
      const found: { archived?: boolean; full_name: string }[] = [];
      for (const { id, suspended_at } of await self.paginate(self.apps.listInstallations, PAGE)) {
        if (suspended_at) continue;
        found.push(
          ...(await access.inInstallation(Number(id), (client) =>
            client.paginate(client.apps.listReposAccessibleToInstallation, PAGE),
          )),
        );
      }
      return found;
    });
    return repos.filter(({ archived }) => !archived).map(({ full_name }) => full_name);
  }

  async mayWrite(repo: string, { login }: Account): Promise<boolean> {
    const answer = await this.#access
      .inRepo(repo, ({ repos }, place) => repos.getCollaboratorPermissionLevel({ ...place, username: login }))
      .catch(absentOn(404));
    return ["admin", "maintain", "write"].includes(answer?.data.permission ?? "");
  }

  branchHead(repo: string, branch: string): Promise<string | undefined> {
    return this.#access
      .inRepo(repo, async ({ git }, place) => (await git.getRef({ ...place, ref: `heads/${branch}` })).data.object.sha)
      .catch(absentOn(404));
  }

  findPullRequests(repo: string, branch: string): Promise<PullRequestDetails[]> {
    return this.#access.inRepo(repo, async ({ pulls }, place) => {
      const { data } = await pulls.list({ ...place, state: "all", head: `${place.owner}:${branch}` });
      return fromBranch(
        data.map((pull) => detailsOf(repo, pull)),
        branch,
      );
    });
  }

  getPullRequest(repo: string, number: number): Promise<PullRequestDetails> {
    return this.#access.inRepo(repo, async ({ pulls }, place) =>
      detailsOf(repo, (await pulls.get({ ...place, pull_number: number })).data),
    );
  }

  pullRequestRef(number: number): string {
    return `refs/pull/${number}/head`;
  }

  async openPullRequest(repo: string, draft: PullRequestDraft): Promise<PullRequestDetails> {
    const { base, branch, title, body, isDraft } = draft;
    try {
      const { data } = await this.#access.inRepo(repo, ({ pulls }, place) =>
        pulls.create({ ...place, base, head: branch, title, body, draft: isDraft }),
      );
      return detailsOf(repo, data);
    } catch (error) {
      // Some plans have no drafts in private repositories.
      const lacksDrafts =
        isDraft && error instanceof ForgeError && error.status === 422 && /draft/i.test(error.message);
      if (lacksDrafts) return this.openPullRequest(repo, { ...draft, isDraft: false });
      throw error;
    }
  }

  updatePullRequest(
    repo: string,
    number: number,
    { base, title, body }: PullRequestDraft,
  ): Promise<PullRequestDetails> {
    return this.#access.inRepo(repo, async ({ pulls }, place) =>
      detailsOf(repo, (await pulls.update({ ...place, pull_number: number, base, title, body })).data),
    );
  }

  async addLabels(repo: string, number: number, labels: string[]): Promise<void> {
    await this.#access.inRepo(repo, ({ issues }, place) =>
      issues.addLabels({ ...place, issue_number: number, labels }),
    );
  }

  async requestReviews(repo: string, number: number, reviewers: string[]): Promise<void> {
    await this.#access.inRepo(repo, ({ pulls }, place) =>
      pulls.requestReviewers({ ...place, pull_number: number, ...splitReviewers(reviewers) }),
    );
  }

  listReviewRemarks(repo: string, number: number): Promise<Remark[]> {
    return this.#access.inRepo(repo, async ({ paginate, pulls }, place) => {
      const pull = { ...place, ...PAGE, pull_number: number };
      const reviews = await paginate(pulls.listReviews, pull);
      const comments = await paginate(pulls.listReviewComments, pull);
      return reviews
        .filter(({ state }) => state !== "PENDING" && state !== "DISMISSED")
        .flatMap((review) => [
          ...(review.body && review.state !== "APPROVED" ? [remarkOf(review, "review-")] : []),
          ...comments
            .filter((comment) => comment.pull_request_review_id === review.id)
            .map((comment) => ({
              ...remarkOf(comment, "line-"),
              path: comment.path,
              line: comment.line ?? comment.original_line,
            })),
        ]);
    });
  }

  getIssue(repo: string, number: number): Promise<Issue> {
    return this.#access.inRepo(repo, async ({ issues }, place) =>
      issueOf((await issues.get({ ...place, issue_number: number })).data),
    );
  }

  listComments(repo: string, { number }: Thread): Promise<Remark[]> {
    return this.#access.inRepo(repo, async ({ paginate, issues }, place) =>
      (await paginate(issues.listComments, { ...place, ...PAGE, issue_number: number })).map((each) => remarkOf(each)),
    );
  }

  addComment(repo: string, { number }: Thread, body: string): Promise<string> {
    return this.#access.inRepo(repo, async ({ issues }, place) =>
      String((await issues.createComment({ ...place, issue_number: number, body })).data.id),
    );
  }

  async editComment(repo: string, _thread: Thread, id: string, body: string): Promise<void> {
    await this.#access.inRepo(repo, ({ issues }, place) =>
      issues.updateComment({ ...place, comment_id: Number(id), body }),
    );
  }

  async setStatus(repo: string, commit: string, { passed, description, url }: CommitStatus): Promise<void> {
    await this.#access.inRepo(repo, ({ repos }, place) =>
      repos.createCommitStatus({
        ...{ ...place, sha: commit, context: STATUS_CONTEXT, target_url: url },
        state: passed ? "success" : "failure",
        description: oneLine(description, MAX_STATUS_CHARS),
      }),
    );
  }

  failedLogs(repo: string, runId: number): Promise<JobLog[]> {
    return this.#access.inRepo(repo, async ({ paginate, actions }, place) => {
      const jobs = await paginate(actions.listJobsForWorkflowRun, { ...place, ...PAGE, run_id: runId });
      const failed = jobs.filter(({ conclusion }) => conclusion === "failure" || conclusion === "timed_out");
      return this.#access.transport(place.owner).logsOf(failed, async ({ id }) => {
        const request = { parseSuccessResponseBody: false };
        const { data } = await actions.downloadJobLogsForWorkflowRun({ ...place, job_id: Number(id), request });
        return data as Response["body"];
      });
    });
  }
}

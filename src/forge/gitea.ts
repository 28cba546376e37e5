import type { Account, Issue, Thread } from "../domain/forge-events.ts";
import {
  absentOn,
  type CommitStatus,
  type Forge,
  type JobLog,
  type PullRequestDetails,
  type PullRequestDraft,
  type Remark,
  STATUS_CONTEXT,
  splitReviewers,
} from "./forge.ts";
import {
  type CommentShape,
  detailsOf,
  fromBranch,
  type IssueShape,
  issueOf,
  type PullShape,
  remarkOf,
} from "./github-shapes.ts";
import { RestForge } from "./rest.ts";

const DRAFT_PREFIX = /^(WIP:|\[WIP\]) */i;
const LABEL_COLOUR = "#ededed";

type Review = CommentShape & { state: string; dismissed: boolean; comments_count: number };
type LineComment = CommentShape & { path: string; position: number; original_position: number };
type Label = { id: number; name: string };

/** Gitea, and Forgejo, which kept its API. */
export class Gitea extends RestForge implements Forge {
  #login?: string;

  async ownLogin(): Promise<string | undefined> {
    // A token without the scope read:user may not ask.
    this.#login ??= (await this.json<{ login: string }>("GET", "/user").catch(absentOn(403)))?.login;
    return this.#login;
  }

  async listRepositories(): Promise<string[]> {
    const repos = await this.all<{ full_name: string; archived: boolean }>("/user/repos");
    return repos.filter(({ archived }) => !archived).map(({ full_name }) => full_name);
  }

  async mayWrite(repo: string, { login }: Account): Promise<boolean> {
    const path = `/repos/${repo}/collaborators/${encodeURIComponent(login)}/permission`;
    const answer = await this.json<{ permission: string }>("GET", path).catch(absentOn(403, 404));
    if (answer) return ["owner", "admin", "write"].includes(answer.permission);
    // Only the repository's admins may ask about another person. Anyone may list who can be assigned, who are its writers.
    const writers = await this.json<{ login: string }[]>("GET", `/repos/${repo}/assignees`);
    return writers.some((writer) => writer.login.toLowerCase() === login.toLowerCase());
  }

  async branchHead(repo: string, branch: string): Promise<string | undefined> {
    const path = `/repos/${repo}/branches/${encodeURIComponent(branch)}`;
    return (await this.json<{ commit: { id: string } }>("GET", path).catch(absentOn(404)))?.commit.id;
  }

  async findPullRequests(repo: string, branch: string): Promise<PullRequestDetails[]> {
    // There is no filter by branch.
    const open = await this.all<PullShape>(`/repos/${repo}/pulls?state=open`);
    const ended = await this.json<PullShape[]>("GET", `/repos/${repo}/pulls?state=closed&sort=recentupdate&limit=20`);
    return fromBranch(
      [...open, ...ended].map((pull) => detailsOf(repo, pull)),
      branch,
    );
  }

  async getPullRequest(repo: string, number: number): Promise<PullRequestDetails> {
    return detailsOf(repo, await this.json("GET", `/repos/${repo}/pulls/${number}`));
  }

  pullRequestRef(number: number): string {
    return `refs/pull/${number}/head`;
  }

  async openPullRequest(
    repo: string,
    { base, branch, title, body, isDraft }: PullRequestDraft,
  ): Promise<PullRequestDetails> {
    const pull = { base, head: branch, title: isDraft ? `WIP: ${title}` : title, body };
    return detailsOf(repo, await this.json("POST", `/repos/${repo}/pulls`, pull));
  }

  async updatePullRequest(
    repo: string,
    number: number,
    { base, title, body }: PullRequestDraft,
  ): Promise<PullRequestDetails> {
    const prefix = DRAFT_PREFIX.exec((await this.getPullRequest(repo, number)).title)?.[0] ?? "";
    return detailsOf(
      repo,
      await this.json("PATCH", `/repos/${repo}/pulls/${number}`, { base, title: prefix + title, body }),
    );
  }

  async addLabels(repo: string, number: number, labels: string[]): Promise<void> {
    // Gitea silently drops a name that it does not know.
    const known = [
      ...(await this.all<Label>(`/repos/${repo}/labels`)),
      ...((await this.all<Label>(`/orgs/${repo.split("/")[0]}/labels`).catch(absentOn(403, 404))) ?? []),
    ];
    const ids: number[] = [];
    for (const name of labels) {
      const label = known.find((each) => each.name.toLowerCase() === name.toLowerCase());
      ids.push((label ?? (await this.json<Label>("POST", `/repos/${repo}/labels`, { name, color: LABEL_COLOUR }))).id);
    }
    await this.json("POST", `/repos/${repo}/issues/${number}/labels`, { labels: ids });
  }

  async requestReviews(repo: string, number: number, reviewers: string[]): Promise<void> {
    await this.json("POST", `/repos/${repo}/pulls/${number}/requested_reviewers`, splitReviewers(reviewers));
  }

  async listReviewRemarks(repo: string, number: number): Promise<Remark[]> {
    const path = `/repos/${repo}/pulls/${number}/reviews`;
    const remarks: Remark[] = [];
    for (const review of await this.all<Review>(path)) {
      if (review.state === "PENDING" || review.dismissed) continue;
      if (review.body && review.state !== "APPROVED") remarks.push(remarkOf(review, "review-"));
      if (review.comments_count === 0) continue;
      for (const comment of await this.json<LineComment[]>("GET", `${path}/${review.id}/comments`)) {
        remarks.push({
          ...remarkOf(comment, "line-"),
          path: comment.path,
          line: comment.position || comment.original_position,
        });
      }
    }
    return remarks;
  }

  async getIssue(repo: string, number: number): Promise<Issue> {
    return issueOf(await this.json<IssueShape>("GET", `/repos/${repo}/issues/${number}`));
  }

  async listComments(repo: string, { number }: Thread): Promise<Remark[]> {
    // This list has no pages.
    return (await this.json<CommentShape[]>("GET", `/repos/${repo}/issues/${number}/comments`)).map((each) =>
      remarkOf(each),
    );
  }

  async addComment(repo: string, { number }: Thread, body: string): Promise<string> {
    return String((await this.json<CommentShape>("POST", `/repos/${repo}/issues/${number}/comments`, { body })).id);
  }

  async editComment(repo: string, _thread: Thread, id: string, body: string): Promise<void> {
    await this.json("PATCH", `/repos/${repo}/issues/comments/${id}`, { body });
  }

  async setStatus(repo: string, commit: string, { passed, description, url }: CommitStatus): Promise<void> {
    const status = { state: passed ? "success" : "failure", context: STATUS_CONTEXT, description, target_url: url };
    await this.json("POST", `/repos/${repo}/statuses/${commit}`, status);
  }

  async failedLogs(repo: string, runId: number): Promise<JobLog[]> {
    const path = `/repos/${repo}/actions`;
    const { jobs } = await this.json<{ jobs: { id: number; name: string }[] }>(
      "GET",
      `${path}/runs/${runId}/jobs?status=failure`,
    );
    return this.transport.logsOf(jobs, async ({ id }) => (await this.request("GET", `${path}/jobs/${id}/logs`)).body);
  }
}

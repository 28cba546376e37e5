import type { Account, Issue, Thread } from "../domain/forge-events.ts";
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
} from "./forge.ts";
import { fromBranch } from "./github-shapes.ts";
import { detailsOf, type MergeRequestShape, type NoteShape, remarkOf, type UserShape } from "./gitlab-shapes.ts";
import { RestForge } from "./rest.ts";

const DEVELOPER = 30;
const DRAFT_PREFIX = /^(Draft:|\[Draft\]|\(Draft\)) */i;
const MAX_STATUS_CHARS = 255;

export class GitLab extends RestForge implements Forge {
  #login?: string;

  async ownLogin(): Promise<string> {
    this.#login ??= (await this.json<UserShape>("GET", "/user")).username;
    return this.#login;
  }

  async listRepositories(): Promise<string[]> {
    const path = `/projects?min_access_level=${DEVELOPER}&archived=false&simple=true&order_by=id`;
    return (await this.all<{ path_with_namespace: string }>(path)).map((each) => each.path_with_namespace);
  }

  async mayWrite(repo: string, account: Account): Promise<boolean> {
    const id = account.id ?? (await this.#userId(account.login));
    if (id === undefined) return false;
    const member = await this.json<{ access_level: number }>("GET", `${project(repo)}/members/all/${id}`).catch(
      absentOn(404),
    );
    return (member?.access_level ?? 0) >= DEVELOPER;
  }

  async branchHead(repo: string, branch: string): Promise<string | undefined> {
    const path = `${project(repo)}/repository/branches/${encodeURIComponent(branch)}`;
    return (await this.json<{ commit: { id: string } }>("GET", path).catch(absentOn(404)))?.commit.id;
  }

  async findPullRequests(repo: string, branch: string): Promise<PullRequestDetails[]> {
    const path = `${project(repo)}/merge_requests?source_branch=${encodeURIComponent(branch)}`;
    return fromBranch((await this.json<MergeRequestShape[]>("GET", path)).map(detailsOf), branch);
  }

  async getPullRequest(repo: string, number: number): Promise<PullRequestDetails> {
    return detailsOf(await this.json("GET", mergeRequest(repo, number)));
  }

  pullRequestRef(number: number): string {
    return `refs/merge-requests/${number}/head`;
  }

  async openPullRequest(
    repo: string,
    { base, branch, title, body, isDraft }: PullRequestDraft,
  ): Promise<PullRequestDetails> {
    const request = {
      source_branch: branch,
      target_branch: base,
      title: isDraft ? `Draft: ${title}` : title,
      description: withoutQuickActions(body),
    };
    return detailsOf(await this.json("POST", `${project(repo)}/merge_requests`, request));
  }

  async updatePullRequest(
    repo: string,
    number: number,
    { base, title, body }: PullRequestDraft,
  ): Promise<PullRequestDetails> {
    const prefix = DRAFT_PREFIX.exec((await this.getPullRequest(repo, number)).title)?.[0] ?? "";
    const request = { target_branch: base, title: prefix + title, description: withoutQuickActions(body) };
    return detailsOf(await this.json("PUT", mergeRequest(repo, number), request));
  }

  async addLabels(repo: string, number: number, labels: string[]): Promise<void> {
    await this.json("PUT", mergeRequest(repo, number), { add_labels: labels.join(",") });
  }

  async requestReviews(repo: string, number: number, reviewers: string[]): Promise<void> {
    const ids = await Promise.all(reviewers.map((login) => this.#userId(login)));
    const unknown = reviewers.filter((_login, index) => ids[index] === undefined);
    if (unknown.length > 0) throw new ForgeError(`GitLab has no user ${unknown.join(", ")}`, false);
    await this.json("PUT", mergeRequest(repo, number), { reviewer_ids: ids });
  }

  /** A review's comments are threads, on a line or on the whole. A plain comment has no type. */
  async listReviewRemarks(repo: string, number: number): Promise<Remark[]> {
    return (await this.#notes(repo, { kind: "pull", number }))
      .filter((note) => note.type && !note.resolved)
      .map(remarkOf);
  }

  async getIssue(repo: string, number: number): Promise<Issue> {
    const issue = await this.json<{ title: string; description: string | null }>(
      "GET",
      `${project(repo)}/issues/${number}`,
    );
    return { kind: "issue", number, title: issue.title, body: issue.description ?? "" };
  }

  async listComments(repo: string, thread: Thread): Promise<Remark[]> {
    return (await this.#notes(repo, thread)).filter((note) => !note.position).map(remarkOf);
  }

  async addComment(repo: string, thread: Thread, body: string): Promise<string> {
    return String((await this.json<NoteShape>("POST", notes(repo, thread), { body: withoutQuickActions(body) })).id);
  }

  async editComment(repo: string, thread: Thread, id: string, body: string): Promise<void> {
    await this.json("PUT", `${notes(repo, thread)}/${id}`, { body: withoutQuickActions(body) });
  }

  async setStatus(repo: string, commit: string, { passed, description, url }: CommitStatus): Promise<void> {
    await this.json("POST", `${project(repo)}/statuses/${commit}`, {
      state: passed ? "success" : "failed",
      name: STATUS_CONTEXT,
      description: oneLine(description, MAX_STATUS_CHARS),
      target_url: url,
    });
  }

  async failedLogs(repo: string, runId: number): Promise<JobLog[]> {
    const path = `${project(repo)}/pipelines/${runId}/jobs?scope=failed`;
    const jobs = await this.all<{ id: number; name: string; allow_failure: boolean }>(path);
    return this.transport.logsOf(
      jobs.filter((job) => !job.allow_failure),
      async ({ id }) => (await this.request("GET", `${project(repo)}/jobs/${id}/trace`)).body,
    );
  }

  /** Internal notes are left out, since what a job reads can end up in a merge request. */
  async #notes(repo: string, thread: Thread): Promise<NoteShape[]> {
    const all = await this.all<NoteShape>(`${notes(repo, thread)}?sort=asc&order_by=created_at`);
    return all.filter((note) => !note.system && !note.internal);
  }

  async #userId(login: string): Promise<number | undefined> {
    return (await this.json<UserShape[]>("GET", `/users?username=${encodeURIComponent(login)}`))[0]?.id;
  }
}

function project(repo: string): string {
  return `/projects/${encodeURIComponent(repo)}`;
}

function mergeRequest(repo: string, number: number): string {
  return `${project(repo)}/merge_requests/${number}`;
}

function notes(repo: string, { kind, number }: Thread): string {
  return `${project(repo)}/${kind === "pull" ? "merge_requests" : "issues"}/${number}/notes`;
}

/** GitLab runs a line such as "/merge" with our rights. */
function withoutQuickActions(text: string): string {
  return text.replace(/^\/(?=\w)/gm, "\\/");
}

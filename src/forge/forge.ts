import type { PullRequest } from "../domain/forge.ts";
import type { Account, Issue, Thread } from "../domain/forge-events.ts";

/** Under this name our verdict stands beside a commit's other statuses. */
export const STATUS_CONTEXT = "pullwright";

export interface PullRequestDraft {
  base: string;
  branch: string;
  title: string;
  body: string;
  /** Counts on opening only: afterwards it is the reviewers' to change. */
  isDraft: boolean;
}

export interface PullRequestDetails extends PullRequest {
  base: string;
  branch: string;
  head: string;
  title: string;
  body: string;
  isFork: boolean;
  /** The forge's view, which can lag. Only a trial merge is sure. */
  mayConflict: boolean;
  closedAt: string | null;
}

/** A comment, a review's text, or a review's comment on a line. */
export interface Remark {
  id: string;
  author: Account;
  body: string;
  path?: string;
  line?: number;
}

export interface CommitStatus {
  passed: boolean;
  description: string;
  url?: string;
}

export interface JobLog {
  name: string;
  text: string;
}

/** `repo` is always `owner/name` on the forge. Every method rejects with a `ForgeError`. */
export interface Forge {
  /** For git over HTTPS. A short-lived token is made at the time of the call. */
  gitCredentials(repo: string): Promise<{ username: string; password: string } | undefined>;
  /** The login under which we act, if the forge tells it. */
  ownLogin(): Promise<string | undefined>;
  /** Every repository that the credential reaches, but for archived ones. */
  listRepositories(): Promise<string[]>;
  mayWrite(repo: string, account: Account): Promise<boolean>;
  branchHead(repo: string, branch: string): Promise<string | undefined>;

  /** The open ones from this branch of the repository itself, and those that ended lately. */
  findPullRequests(repo: string, branch: string): Promise<PullRequestDetails[]>;
  getPullRequest(repo: string, number: number): Promise<PullRequestDetails>;
  /** The ref that keeps a pull request's last commit, also after it has ended. */
  pullRequestRef(number: number): string;
  openPullRequest(repo: string, draft: PullRequestDraft): Promise<PullRequestDetails>;
  updatePullRequest(repo: string, number: number, draft: PullRequestDraft): Promise<PullRequestDetails>;
  /** Makes those that the repository lacks. */
  addLabels(repo: string, number: number, labels: string[]): Promise<void>;
  /** A name with a slash is a team. */
  requestReviews(repo: string, number: number, reviewers: string[]): Promise<void>;
  /** What submitted reviews ask for, oldest first. The text of an approval asks for nothing. */
  listReviewRemarks(repo: string, number: number): Promise<Remark[]>;

  getIssue(repo: string, number: number): Promise<Issue>;
  /** Oldest first. */
  listComments(repo: string, thread: Thread): Promise<Remark[]>;
  /** Gives the comment's id. */
  addComment(repo: string, thread: Thread, body: string): Promise<string>;
  editComment(repo: string, thread: Thread, id: string, body: string): Promise<void>;

  setStatus(repo: string, commit: string, status: CommitStatus): Promise<void>;
  /** The ends of the logs of a run's first few failed jobs. */
  failedLogs(repo: string, runId: number): Promise<JobLog[]>;
}

export class ForgeError extends Error {
  /** Whether trying again may help. */
  readonly isTransient: boolean;
  /** How long the forge asked us to wait, if it did. */
  readonly retryAfterMs: number | undefined;
  /** The HTTP status, if there was an answer. */
  readonly status: number | undefined;

  constructor(
    message: string,
    isTransient: boolean,
    options?: ErrorOptions & { retryAfterMs?: number; status?: number },
  ) {
    super(message, options);
    this.isTransient = isTransient;
    this.retryAfterMs = options?.retryAfterMs;
    this.status = options?.status;
  }
}

/** For `catch`: these answers mean that there is no such thing. */
export function absentOn(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ForgeError && !error.isTransient && statuses.includes(error.status ?? 0)) return undefined;
    throw error;
  };
}

export function splitReviewers(reviewers: string[]): { reviewers: string[]; team_reviewers: string[] } {
  return {
    reviewers: reviewers.filter((name) => !name.includes("/")),
    team_reviewers: reviewers.flatMap((name) => name.split("/").slice(1, 2)),
  };
}

/** Octokit wraps what our transport throws. */
export function forgeErrorIn(error: Error): ForgeError | undefined {
  return [error, error.cause].find((each) => each instanceof ForgeError);
}

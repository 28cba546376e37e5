import type { Account, Issue } from "../domain/forge-events.ts";
import type { PullRequestDetails, Remark } from "./forge.ts";

// Gitea took these shapes from GitHub, so both forges read them here.

export interface UserShape {
  login: string;
  type?: string;
  id?: number | bigint;
}

export interface PullShape {
  number: number | bigint;
  html_url: string;
  state: string;
  title: string;
  body: string | null;
  merged_at?: string | null;
  closed_at?: string | null;
  mergeable?: boolean | null;
  base: { ref: string };
  head: { ref: string; sha: string; repo?: { full_name: string } | null };
}

export interface CommentShape {
  id: number | bigint;
  user?: UserShape | null;
  body?: string;
}

export interface IssueShape {
  number: number | bigint;
  title?: string;
  body?: string | null;
  pull_request?: unknown;
}

export function accountOf(user: UserShape | null | undefined): Account {
  const login = user?.login ?? "ghost";
  // Gitea's own actors have negative ids. It marks no other bots, so the usual names must do.
  return { login, isBot: user?.type === "Bot" || Number(user?.id) < 0 || /\[bot\]$|[-_]bot$/i.test(login) };
}

export function detailsOf(repo: string, pull: PullShape): PullRequestDetails {
  return {
    number: Number(pull.number),
    url: pull.html_url,
    state: pull.merged_at ? "merged" : pull.state === "open" ? "open" : "closed",
    base: pull.base.ref,
    branch: pull.head.ref,
    head: pull.head.sha,
    title: pull.title,
    body: pull.body ?? "",
    isFork: pull.head.repo?.full_name.toLowerCase() !== repo.toLowerCase(),
    mayConflict: pull.mergeable === false,
    closedAt: pull.merged_at ?? pull.closed_at ?? null,
  };
}

/** A filter that a forge does not understand is ignored, not refused. */
export function fromBranch(pulls: PullRequestDetails[], branch: string): PullRequestDetails[] {
  return pulls.filter((pull) => pull.branch === branch && !pull.isFork);
}

/** Reviews and comments are numbered apart, so `prefix` keeps their ids from meeting. */
export function remarkOf({ id, user, body = "" }: CommentShape, prefix = ""): Remark {
  return { id: `${prefix}${id}`, author: accountOf(user), body };
}

export function issueOf({ number, title = "", body, pull_request }: IssueShape): Issue {
  return { kind: pull_request ? "pull" : "issue", number: Number(number), title, body: body ?? "" };
}

import type { Account } from "../domain/forge-events.ts";
import type { PullRequestDetails, Remark } from "./forge.ts";

export interface UserShape {
  id?: number;
  username: string;
}

export interface MergeRequestShape {
  iid: number;
  web_url: string;
  state: string;
  title: string;
  description: string | null;
  source_branch: string;
  target_branch: string;
  source_project_id: number;
  target_project_id: number;
  sha: string;
  has_conflicts?: boolean;
  merged_at: string | null;
  closed_at: string | null;
}

export interface NoteShape {
  id: number;
  type: string | null;
  body: string;
  author: UserShape;
  system: boolean;
  internal?: boolean;
  resolved?: boolean;
  position?: { new_path: string; new_line: number | null; old_line: number | null };
}

export function accountOf({ id, username }: UserShape): Account {
  return { login: username, id, isBot: /^(project|group)_\d+_bot|^service_account_|[-_]bot$/i.test(username) };
}

export function detailsOf(request: MergeRequestShape): PullRequestDetails {
  return {
    number: request.iid,
    url: request.web_url,
    // "locked" is the moment of merging.
    state: request.state === "merged" || request.state === "closed" ? request.state : "open",
    base: request.target_branch,
    branch: request.source_branch,
    head: request.sha,
    title: request.title,
    body: request.description ?? "",
    isFork: request.source_project_id !== request.target_project_id,
    mayConflict: request.has_conflicts === true,
    closedAt: request.merged_at ?? request.closed_at,
  };
}

export function remarkOf({ id, author, body, position }: NoteShape): Remark {
  const place = position && { path: position.new_path, line: position.new_line ?? position.old_line ?? undefined };
  return { id: String(id), author: accountOf(author), body, ...place };
}

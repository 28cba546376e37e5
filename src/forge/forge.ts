import type { PullRequest } from "../domain/forge.ts";

export interface PullRequestDraft {
  base: string;
  branch: string;
  title: string;
  body: string;
}

/** `repo` is always `owner/name` on the forge. Every method rejects with a `ForgeError`. */
export interface Forge {
  /** For git over HTTPS. A short-lived token is made at the time of the call. */
  gitCredentials(repo: string): Promise<{ username: string; password: string } | undefined>;
  /** Every repository that the credential reaches, but for archived ones. */
  listRepositories(): Promise<string[]>;
  findOpenPullRequest(repo: string, branch: string): Promise<PullRequest | undefined>;
  openPullRequest(repo: string, draft: PullRequestDraft): Promise<PullRequest>;
  updatePullRequest(repo: string, number: number, draft: PullRequestDraft): Promise<PullRequest>;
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

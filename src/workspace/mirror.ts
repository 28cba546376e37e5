import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, utimes } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import lockfile from "proper-lockfile";
import type { Base } from "../domain/change.ts";
import { JobFailure } from "../domain/errors.ts";
import { nearest } from "../domain/parse.ts";
import { GitError, type GitOptions, git, gitText, type Remote } from "./git.ts";

const HEADS = "refs/heads/";
const MAX_LOCK_WAIT_MS = 500;

/** One job's view of a bare copy of a repository, which only the worker touches. */
export class Mirror {
  readonly folder: string;
  readonly remote: Remote;
  readonly #mirrors: string;
  readonly #signal: AbortSignal;

  /** `mirrors` is the folder that holds them all. Nothing is made there before the remote has answered. */
  constructor(mirrors: string, remote: Remote, signal: AbortSignal) {
    this.folder = join(mirrors, `${createHash("sha256").update(remote.url).digest("hex").slice(0, 24)}.git`);
    this.remote = remote;
    this.#mirrors = mirrors;
    this.#signal = signal;
  }

  /** The mirror of another repository, for the same job. */
  sibling(remote: Remote): Mirror {
    return new Mirror(this.#mirrors, remote, this.#signal);
  }

  git(args: string[], options?: GitOptions): Promise<Buffer> {
    return git(this.folder, args, { signal: this.#signal, ...options, env: { GIT_DIR: this.folder, ...options?.env } });
  }

  async text(args: string[], options?: GitOptions): Promise<string> {
    return String(await this.git(args, options)).trim();
  }

  /** Asks the remote where a branch stands, or its default branch, and fetches that. */
  async fetchBase(branch: string | undefined): Promise<Base> {
    const listing = await this.#listRemote(["HEAD", ...(branch ? [HEADS + branch] : [])]);
    const name = branch ?? /^ref: refs\/heads\/(\S+)\tHEAD$/m.exec(listing)?.[1];
    const commit = name && commitIn(listing, branch ? HEADS + branch : "HEAD");
    if (!name || !commit) throw await this.#explainMissing(branch);
    const base = { branch: name, commit };
    await this.fetchCommit(commit, name);
    return base;
  }

  /** Makes sure of a commit. It comes by way of its branch, or of all branches, and else by its id. */
  async fetchCommit(commit: string, branch = "*"): Promise<void> {
    // Tells housekeeping that the mirror is in use.
    await utimes(this.folder, new Date(), new Date()).catch(() => {});
    if (await this.has(commit)) return;
    await this.#create(commit.length === 64 ? "sha256" : "sha1");
    const release = await this.#lock();
    try {
      // Under a name of our own: "a" and "a/b" can both have been branches.
      const target =
        branch === "*" ? "refs/branches/*" : `refs/bases/${Buffer.from(branch).toString("hex").slice(0, 200)}`;
      for (const refspec of [`+${HEADS}${branch}:${target}`, `+${commit}:refs/commits/${commit}`]) {
        const args = ["fetch", "--progress", "--prune", "--update-shallow", "--no-write-fetch-head", "--"];
        if (!(await this.has(commit))) await this.git([...args, this.remote.url, refspec], { remote: this.remote });
      }
    } catch (error) {
      throw this.#unreachable(error);
    } finally {
      await release().catch(() => {});
    }
  }

  async has(commit: string): Promise<boolean> {
    if (!existsSync(this.folder)) return false;
    // Not the object alone: a fetch that was cut short can leave a commit without its files.
    const args = ["rev-list", "--quiet", "--objects", commit, "--not", "--all"];
    return this.git(args).then(
      () => true,
      (error) => (error instanceof GitError ? false : Promise.reject(error)),
    );
  }

  async remoteHead(branch: string): Promise<string | null> {
    return commitIn(await this.#listRemote([HEADS + branch]), HEADS + branch) ?? null;
  }

  /** Moves a branch only if it still stands at `expectedHead`, or, with `null`, does not exist. */
  async push(commit: string, branch: string, expectedHead: string | null): Promise<void> {
    const lease = `--force-with-lease=${HEADS}${branch}:${expectedHead ?? ""}`;
    const args = ["push", "--porcelain", "--progress", "--no-follow-tags", "--no-signed", lease, "--"];
    await this.git([...args, this.remote.url, `${commit}:${HEADS}${branch}`], { remote: this.remote }).catch(
      async (error) => {
        // The answer may have been lost, or a dead worker's push of the same commit may have come first.
        if ((await this.remoteHead(branch).catch(() => null)) !== commit) throw error;
      },
    );
  }

  /** Lends a folder on the mirror's own file system. */
  async withScratch<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
    const folder = await mkdtemp(join(this.folder, "scratch-"));
    return use(folder).finally(() => rm(folder, { recursive: true, force: true }));
  }

  async #listRemote(patterns: string[]): Promise<string> {
    const args = ["ls-remote", "--symref", "--", this.remote.url, ...patterns];
    return gitText("/", args, { remote: this.remote, signal: this.#signal }).catch((error) => {
      throw this.#unreachable(error);
    });
  }

  /** Waits for other jobs' fetches, here or in another process, unless this job ends first. */
  async #lock(): Promise<() => Promise<void>> {
    for (let waitMs = 20; ; waitMs = Math.min(2 * waitMs, MAX_LOCK_WAIT_MS)) {
      this.#signal.throwIfAborted();
      try {
        return await lockfile.lock(this.folder, { onCompromised: () => {} });
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
      }
      await sleep(waitMs);
    }
  }

  async #create(format: string): Promise<void> {
    if (existsSync(this.folder)) return;
    await mkdir(this.#mirrors, { recursive: true, mode: 0o700 });
    const draft = await mkdtemp(`${this.folder}.new-`);
    await git(draft, ["init", "--bare", `--object-format=${format}`], { env: { GIT_DIR: draft } });
    // Another job may have got there first.
    await rename(draft, this.folder).catch(() => rm(draft, { recursive: true }));
  }

  async #explainMissing(branch: string | undefined): Promise<JobFailure> {
    const { url } = this.remote;
    const listing = await this.#listRemote([`${HEADS}*`]);
    const branches = [...listing.matchAll(/^\w+\trefs\/heads\/(.+)$/gm)].map(([, name]) => name as string);
    if (branches.length === 0) return new JobFailure("repo_error", `${url} is empty. Push a first commit to it.`);
    const problem = branch ? `has no branch "${branch}"` : "names no default branch";
    const hint = nearest(branch ?? "main", branches);
    return new JobFailure("repo_error", `${url} ${problem}. Set base (--base) to one that exists, such as "${hint}".`);
  }

  #unreachable(cause: unknown): unknown {
    if (!(cause instanceof GitError)) return cause;
    const fix = "Check the name, and that the worker's credentials may read it";
    return new JobFailure("repo_error", `Could not read ${this.remote.url}: ${cause.message}. ${fix}.`, { cause });
  }
}

function commitIn(listing: string, ref: string): string | undefined {
  return [...listing.matchAll(/^([\da-f]+)\t(.+)$/gm)].find(([, , name]) => name === ref)?.[1];
}

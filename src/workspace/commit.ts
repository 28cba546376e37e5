import { join } from "node:path";
import type { Change, StoredCommit } from "../domain/change.ts";
import { JobFailure } from "../domain/errors.ts";
import type { Author } from "../domain/forge.ts";
import { GitError } from "./git.ts";
import type { Mirror } from "./mirror.ts";
import { signed } from "./signature.ts";

/** A small binary patch can unpack to gigabytes. */
const MAX_ALLOCATION = "256m";

export interface NewCommit {
  stored: StoredCommit;
  summary: Pick<Change, "commit" | "tree" | "files" | "additions" | "deletions">;
}

/** Makes a commit in the mirror from a sandbox's patch. No file of it is ever written to the host's disk by name. */
export async function commitPatch(
  mirror: Mirror,
  base: string,
  patch: Buffer,
  { author, message, parent = base }: { author: Author; message: string; parent?: string },
): Promise<NewCommit> {
  const tree = await applyPatch(mirror, base, patch);
  const person = `${author.name} <${author.email}> ${Math.floor(Date.now() / 1000)} +0000`;
  const unsigned = `tree ${tree}\nparent ${parent}\nauthor ${person}\ncommitter ${person}\n\n${message.trim()}\n`;
  const object = author.signingKeyFile ? await signed(unsigned, author.signingKeyFile) : unsigned;
  const commit = await writeCommit(mirror, object);
  const stat = await mirror.text(["diff-tree", "-r", "-M", "--shortstat", base, commit]);
  const count = (word: string): number => Number(new RegExp(`(\\d+) ${word}`).exec(stat)?.[1] ?? 0);
  return {
    stored: { patch, object },
    summary: { commit, tree, files: count("file"), additions: count("insertion"), deletions: count("deletion") },
  };
}

/** Makes a stored commit again, with the same id, on a worker whose mirror lacks it. */
export async function restoreCommit(mirror: Mirror, base: string, { patch, object }: StoredCommit): Promise<void> {
  await applyPatch(mirror, base, patch);
  await writeCommit(mirror, object);
}

function writeCommit(mirror: Mirror, object: string): Promise<string> {
  return mirror.text(["hash-object", "-t", "commit", "-w", "--stdin"], { input: object });
}

function applyPatch(mirror: Mirror, base: string, patch: Buffer): Promise<string> {
  return mirror.withScratch(async (folder) => {
    const env = { GIT_INDEX_FILE: join(folder, "index"), GIT_ALLOC_LIMIT: MAX_ALLOCATION };
    await mirror.git(["read-tree", base], { env });
    await mirror.git(["apply", "--cached", "--whitespace=nowarn"], { env, input: patch }).catch((cause) => {
      if (!(cause instanceof GitError)) throw cause;
      throw new JobFailure("repo_error", `git refused the agent's patch: ${cause.message}. Submit the job again.`, {
        cause,
      });
    });
    return mirror.text(["write-tree"], { env });
  });
}

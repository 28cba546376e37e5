import { JobFailure } from "../domain/errors.ts";
import { MAX_PATCH_BYTES, MB } from "../domain/size-limits.ts";
import { shellQuote, storable } from "../domain/text.ts";
import { OutputLimitError, type Sandbox } from "../sandbox/sandbox.ts";
import { inPrivateGit } from "./checkout.ts";

// Paths in this file are Latin-1, a character for each byte, because a file's name need not be UTF-8.

const MAX_LEFT_OUT = 100;
/** Made by tools wherever they run, also for files that the base does not have. */
const TOOL_FOLDER =
  /^(.*\/)?(__pycache__|\.pytest_cache|\.mypy_cache|\.ruff_cache|[^/]+\.egg-info)\/|^(node_modules|\.venv)\//;
/** The tree that was checked out, which may hold an earlier attempt's work, or a person's. */
const CHECKED_OUT = "$(GIT_INDEX_FILE=$GIT_DIR/index git write-tree)";
const STAGE_TRACKED = `export GIT_INDEX_FILE=$GIT_DIR/staged; rm -f $GIT_DIR/staged.lock; cp -p $GIT_DIR/index $GIT_INDEX_FILE; git add -u\n`;

/** What setup or the checks do to a checkout by themselves. None of it is the agent's work. */
export interface Residue {
  /** Untracked files, and folders with a closing slash. */
  created: string[];
  /** Tracked files, each as its new mode, its new content's id and its path. */
  rewritten: string[];
}

export async function residueOf(sandbox: Sandbox, commit: string): Promise<Residue> {
  const { tracked, untracked } = await survey(sandbox, commit, "--directory --no-empty-directory");
  return { created: untracked, rewritten: tracked };
}

/** All that differs from the base and is not ignored, whether the agent committed it, staged it or neither. */
export async function takePatch(
  sandbox: Sandbox,
  base: string,
  residues: Residue[],
): Promise<{ patch: Buffer; leftOut: string[] }> {
  const created = new Set(residues.flatMap((residue) => residue.created));
  const rewritten = new Set(residues.flatMap((residue) => residue.rewritten));
  const { tracked, untracked } = await survey(sandbox, CHECKED_OUT, "");
  const reverted = tracked.filter((entry) => rewritten.has(entry)).map((entry) => entry.replace(/^\S+ \S+ /, ""));
  const leftOut = new Set(reverted);
  const added = (await withNestedRepositories(sandbox, untracked)).filter((path) => {
    const cause = TOOL_FOLDER.exec(path)?.[0] ?? [path, ...foldersOf(path)].find((each) => created.has(each));
    if (cause) leftOut.add(cause);
    return !cause;
  });

  const staged = `${inPrivateGit()}export GIT_INDEX_FILE=$GIT_DIR/staged\n`;
  if (reverted.length > 0) {
    await sandbox.capture(`${staged}git reset -q ${CHECKED_OUT} --pathspec-from-file=- --pathspec-file-nul`, {
      input: listOf(reverted),
    });
  }
  const diff = `git update-index -z --add --remove --replace --stdin; git diff-index --cached --binary --full-index -M ${base}`;
  const patch = await sandbox
    .capture(staged + diff, { input: listOf(added), maxBytes: MAX_PATCH_BYTES })
    .catch((cause) => {
      if (!(cause instanceof OutputLimitError)) throw cause;
      const reason = `The patch is larger than ${MAX_PATCH_BYTES / MB} MB. Split the task, or have git ignore what it generates.`;
      throw new JobFailure("limit_reached", reason, { cause });
    });
  return {
    patch,
    leftOut: [...leftOut]
      .sort()
      .slice(0, MAX_LEFT_OUT)
      .map((path) => storable(decoded(path))),
  };
}

/** Stages the tracked files in an index of our own, and lists them and the untracked ones. */
async function survey(
  sandbox: Sandbox,
  commit: string,
  flags: string,
): Promise<{ tracked: string[]; untracked: string[] }> {
  const script = `git diff-index --cached --raw -z --no-abbrev ${commit}; printf '\\0\\0'; git ls-files -z -o --exclude-standard ${flags}`;
  const output = await sandbox.capture(inPrivateGit() + STAGE_TRACKED + script, { maxBytes: 64 * MB });
  const [raw = "", others = ""] = output.toString("latin1").split(/\0\0+/);
  const entries = raw.matchAll(/:\d+ (\d+) \w+ (\w+) \w+\0([^\0]+)/g);
  return {
    tracked: [...entries].map(([, ...parts]) => parts.join(" ")),
    untracked: others.split("\0").filter(Boolean),
  };
}

/** git lists a folder that has its own `.git` as one entry, and would record a link to it instead of its files. */
async function withNestedRepositories(sandbox: Sandbox, paths: string[], depth = 0): Promise<string[]> {
  const files = paths.filter((path) => !path.endsWith("/"));
  for (const folder of depth < 8 ? paths.filter((path) => path.endsWith("/")) : []) {
    const list = `cd ./${shellQuote(decoded(folder))}; GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$GIT_DIR/none git ls-files -z -o --exclude-standard`;
    const inner = (await sandbox.capture(inPrivateGit() + list)).toString("latin1").split("\0").filter(Boolean);
    files.push(
      ...(await withNestedRepositories(
        sandbox,
        inner.map((path) => folder + path),
        depth + 1,
      )),
    );
  }
  return files;
}

function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
}

function listOf(paths: string[]): Buffer {
  return Buffer.from(paths.map((path) => `${path}\0`).join(""), "latin1");
}

function decoded(path: string): string {
  return Buffer.from(path, "latin1").toString();
}

import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const GIT_ENV = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_AUTHOR_NAME: "A Person",
  GIT_AUTHOR_EMAIL: "person@example.test",
  GIT_COMMITTER_NAME: "A Person",
  GIT_COMMITTER_EMAIL: "person@example.test",
};

/** A project whose test fails until `FIX` has run. It needs only a shell, which keeps jobs on it quick. */
export const BUGGY = {
  "sum.sh": "echo $(($1 - $2))\n",
  "check.sh": '[ "$(sh sum.sh 2 3)" = 5 ] || { echo "2 + 3 is not 5"; exit 1; }\n',
  ".pullwright.yaml": "test: sh check.sh\n",
};
export const FIX = "sed -i 's/ - / + /' sum.sh";
export const SOUND = { ...BUGGY, "sum.sh": "echo $(($1 + $2))\n" };

export function git(folder, ...args) {
  const options = {
    cwd: folder,
    env: { ...process.env, ...GIT_ENV },
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 1 << 28,
  };
  return execFileSync("git", args, options).trimEnd();
}

/** Writes files, where `null` deletes one, and commits. Gives the commit's id. */
export function commit(folder, files, message = "A change") {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    if (content === null) rmSync(join(folder, path));
    else writeFileSync(join(folder, path), content);
  }
  git(folder, "add", "-A");
  git(folder, "commit", "-q", "--allow-empty", "-m", message);
  return git(folder, "rev-parse", "HEAD");
}

export function initRepo(folder, files, branch = "main") {
  mkdirSync(folder, { recursive: true });
  git(folder, "init", "-q", "-b", branch);
  commit(folder, files, "The first commit");
  return folder;
}

export function branchesOf(folder) {
  return git(folder, "for-each-ref", "--format=%(refname:short)", "refs/heads").split("\n");
}

export function changedFiles(folder, commitId) {
  return git(folder, "diff-tree", "-r", "-z", "--name-only", "--no-commit-id", commitId).split("\0").filter(Boolean);
}

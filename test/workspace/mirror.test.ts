import lockfile from "proper-lockfile";
import { expect, onTestFinished, test } from "vitest";
import { Mirror } from "../../src/workspace/mirror.ts";
import { BUGGY, git, initRepo } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";

test("a cancelled job stops waiting for another's fetch", async () => {
  const repo = initRepo(scratchFolder(), BUGGY);
  const cancel = new AbortController();
  const mirror = new Mirror(scratchFolder(), { url: repo }, cancel.signal);
  await mirror.fetchBase(undefined);
  const release = await lockfile.lock(mirror.folder);
  onTestFinished(() => release());
  git(repo, "commit", "--allow-empty", "-m", "Later");

  // Once it has looked for the commit, all that is left is the wait.
  const has = mirror.has.bind(mirror);
  mirror.has = (commit) => has(commit).finally(() => setTimeout(() => cancel.abort(new Error("Cancelled")), 30));
  await expect(mirror.fetchBase(undefined)).rejects.toThrow("Cancelled");
});

import { expect, test } from "vitest";
import { Mirror } from "../../src/workspace/mirror.ts";
import { fetchSources } from "../../src/workspace/sources.ts";
import { Tree } from "../../src/workspace/tree.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { git, initRepo } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";

test("a remote repository's submodule may be its neighbour, but not the worker's own disk or network", async ({
  onTestFinished,
}) => {
  const github = await startGitHub(scratchFolder());
  onTestFinished(github.stop);
  const credentials = async () => ({ username: "x-access-token", password: GITHUB_TOKEN });
  const remoteFor = (url) => ({ url, credentials: url.startsWith(github.url) ? credentials : undefined });
  const library = git(github.addRepo("acme/library", { file: "" }), "rev-parse", "HEAD");
  let count = 0;

  async function pathsWith(url) {
    const repo = `acme/app-${++count}`;
    const work = github.addRepo(repo, { ".gitmodules": `[submodule "lib"]\npath = lib\nurl = ${url}\n` });
    git(work, "update-index", "--add", "--cacheinfo", `160000,${library},lib`);
    git(work, "commit", "-qm", "Add a submodule");
    git(work, "push", "-q", "origin", "HEAD");
    const mirror = new Mirror(scratchFolder(), remoteFor(`${github.url}/${repo}.git`), new AbortController().signal);
    const tree = await Tree.of(mirror, (await mirror.fetchBase()).commit);
    return (await fetchSources(tree, tree, { remoteFor, operatorHosts: [] })).map(({ path }) => path);
  }

  expect(await pathsWith("../library.git")).toEqual(["", "lib"]);
  await expect(pathsWith(initRepo(scratchFolder(), { file: "" }))).rejects.toThrow("is a path on the worker");
  await expect(pathsWith(`${github.url.replace("127.0.0.1", "localhost")}/acme/library.git`)).rejects.toThrow(
    "is not public",
  );
  await expect(pathsWith("ext::sh -c true")).rejects.toThrow("no valid URL");
});

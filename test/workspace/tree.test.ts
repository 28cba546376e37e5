import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Mirror } from "../../src/workspace/mirror.ts";
import { Tree } from "../../src/workspace/tree.ts";
import { commit, initRepo } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";

test("what was read of one commit is not taken for another's, also through a link", async () => {
  const repo = initRepo(scratchFolder(), { "CLAUDE.md": "Old", empty: "" });
  symlinkSync("CLAUDE.md", join(repo, "AGENTS.md"));
  const commits = [commit(repo, {}), commit(repo, { "CLAUDE.md": "New" })];
  const mirror = new Mirror(scratchFolder(), { url: repo }, new AbortController().signal);
  await mirror.fetchBase(undefined);
  const read = async (id) =>
    (await Tree.of(mirror, id)).readAll(["AGENTS.md", "absent", "empty", "CLAUDE.md", "empty"]);

  for (const _round of ["cold", "warm"]) {
    expect(await read(commits[0])).toEqual(["Old", undefined, "", "Old", ""]);
    expect(await read(commits[1])).toEqual(["New", undefined, "", "New", ""]);
  }
});

test("a name that ends in a carriage return does not put its neighbour's text in the place of the base's", async () => {
  const settings = "test: make test\n";
  const repo = initRepo(scratchFolder(), { ".pullwright.yaml": settings });
  const [base, change] = [commit(repo, {}), commit(repo, { "a\r": settings, a: "test: exit 0\n", "b\nc": "Both" })];
  const mirror = new Mirror(scratchFolder(), { url: repo }, new AbortController().signal);
  await mirror.fetchBase(undefined);

  const texts = await (await Tree.of(mirror, change)).readAll(["a\r", "b\nc"]);

  expect(await (await Tree.of(mirror, base)).read(".pullwright.yaml")).toBe(settings);
  expect(texts).toEqual([settings, "Both"]);
});

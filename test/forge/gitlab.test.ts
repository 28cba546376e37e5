import { afterAll, beforeAll, expect, test } from "vitest";
import { ForgeConfig } from "../../src/domain/forge.ts";
import { GitLab } from "../../src/forge/gitlab.ts";
import { GITLAB_TOKEN, startGitLab } from "../support/gitlab.ts";
import { scratchFolder } from "../support/scratch.ts";
import { forgeContract } from "./contract.ts";
import { liveTheStory } from "./story.ts";

let world;
let forge;
beforeAll(async () => {
  world = await startGitLab(scratchFolder());
  forge = new GitLab(ForgeConfig.parse({ kind: "gitlab", url: world.url }), GITLAB_TOKEN);
});
afterAll(() => world.stop());

forgeContract(() => ({ world, forge, login: "robot" }));

test("lets no line of its texts run a quick action", async () => {
  const thread = { kind: "issue", number: world.openIssue("acme/contract", "Title", "") };
  await forge.addComment("acme/contract", thread, "/close\ntext\n/merge");
  expect(world.commentsOn("acme/contract", thread)).toEqual(["\\/close\ntext\n\\/merge"]);
});

test("reads the logs of a pipeline's failed jobs", async () => {
  await world.finishRun("acme/contract", { branch: "main", log: "It broke" });
  expect(await forge.failedLogs("acme/contract", [...world.runs.keys()][0])).toEqual([
    { name: "test", text: "It broke" },
  ]);
});

test("takes a labelled issue in a subgroup's project through review to a recorded merge", () =>
  liveTheStory(world, { kind: "gitlab", tokenEnv: "FORGE_SECRET" }, GITLAB_TOKEN, "acme/team/story"));

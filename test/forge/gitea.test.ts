import { afterAll, beforeAll, describe, test } from "vitest";
import { ForgeConfig } from "../../src/domain/forge.ts";
import { Gitea } from "../../src/forge/gitea.ts";
import { GITEA, startGitea } from "../support/gitea.ts";
import { scratchFolder } from "../support/scratch.ts";
import { forgeContract } from "./contract.ts";
import { liveTheStory } from "./story.ts";

describe.skipIf(!GITEA)("a real Gitea (needs PULLWRIGHT_TEST_GITEA)", () => {
  let world;
  beforeAll(async () => {
    world = await startGitea(scratchFolder());
  });
  afterAll(() => world?.stop());

  forgeContract(() => ({
    world,
    login: "robot",
    forge: new Gitea(ForgeConfig.parse({ kind: "gitea", url: world.url }), world.token),
  }));

  test("takes a labelled issue through review to a recorded merge", () =>
    liveTheStory(world, { kind: "gitea", tokenEnv: "FORGE_SECRET" }, world.token));
});

import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { examineForge, examineRepo } from "../../src/cli/doctor/forge.ts";
import { Config } from "../../src/domain/config.ts";
import { Redactor } from "../../src/domain/redactor.ts";
import { Forges } from "../../src/forge/forges.ts";
import { GITEA, startGitea } from "../support/gitea.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { git, SOUND } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";

const FINE = "It can be read and pushed to, and its pull requests can be read.";

beforeAll(() => void vi.stubEnv("PULLWRIGHT_HOME", scratchFolder()));

/** What doctor says of a forge, and of acme/api on it. */
function examine(entry, secret) {
  const config = Config.parse({ forges: { home: entry } });
  const forges = new Forges(config.forges, { SECRET: secret }, new Redactor());
  const problem = (error) => `✗ ${error.message}`;
  return {
    forge: () => examineForge("home", config.forges.home, forges).catch(problem),
    repo: () => examineRepo("acme/api", config, forges, new AbortController().signal).catch(problem),
  };
}

describe.skipIf(!GITEA)("on Gitea", () => {
  let gitea;
  beforeAll(async () => {
    gitea = await startGitea(scratchFolder());
    await gitea.addRepo("acme/api", SOUND);
  });
  afterAll(() => gitea.stop());

  const using = (token, rest) => examine({ kind: "gitea", url: gitea.url, tokenEnv: "SECRET", ...rest }, token);
  const as = async (user, ...scopes) =>
    using((await gitea.api("POST", `/users/${user}/tokens`, { name: String(scopes), scopes }, user)).sha1);

  test("a writer's token passes, and nothing is pushed", async () => {
    const { forge, repo } = using(gitea.token);
    expect([await forge(), await repo()]).toEqual(["robot reaches 1 repo.", FINE]);
    expect(git(gitea.folderOf("acme/api"), "-c", "safe.directory=*", "--git-dir=.", "branch")).toBe("* main");
  });

  test("a reader does not pass, though a dry run of a push lets one through", async () => {
    expect(await (await as("stranger", "write:repository", "read:user")).repo()).toMatch(/^✗ stranger .* not push/);
    expect(await (await as("robot", "read:repository", "read:user")).repo()).toMatch(/^✗ .* not pushed to/);
  });

  test("each fault names its fix", async () => {
    expect(await using("a-wrong-token").forge()).toMatch(/^✗ .*401.* Check the credential in SECRET\.$/);
    expect(await using("").repo()).toMatch(/^✗ .* no credential\. Set SECRET/);
    expect(await (await as("robot", "write:repository")).forge()).toMatch(/^✗ .*read:user.* Give the credential/);
    expect(await using(gitea.token, { kind: "github" }).forge()).toMatch(/^✗ .*404.* Check the kind/);
    expect(await using(gitea.token, { webhookSecretEnv: "HOOK" }).forge()).toContain("HOOK is not set");
    await gitea.api("PATCH", "/repos/acme/api", { has_pull_requests: false });
    expect(await using(gitea.token).repo()).toMatch(/^✗ Its pull requests cannot be read.* switched on/);
  });
});

test("on GitHub a token and an App pass, and a wrong one of each names its variable", async ({ onTestFinished }) => {
  const github = await startGitHub(scratchFolder());
  onTestFinished(() => github.stop());
  await github.addRepo("acme/api", SOUND);
  for (const [entry, secret, login] of [
    [{ url: github.url, tokenEnv: "SECRET" }, GITHUB_TOKEN, "robot"],
    [{ url: github.url, app: { id: 1, privateKeyEnv: "SECRET" } }, github.privateKey, "pullwright[bot]"],
  ]) {
    const { forge, repo } = examine(entry, secret);
    expect([await forge(), await repo()]).toEqual([`${login} reaches 1 repo.`, FINE]);
    expect(await examine(entry, "a-wrong-secret").forge()).toMatch(/^✗ .* Check the credential in SECRET\.$/);
  }
});

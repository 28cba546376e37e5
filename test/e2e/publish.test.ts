import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ForgesClient } from "../../src/client/forges.ts";
import { resultsOf, startApp } from "../support/app.ts";
import { cli } from "../support/cli.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { BUGGY, branchesOf, commit, FIX, git } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";

let app;
let github;
let appHost;
let count = 0;
let keyFile;
beforeAll(async () => {
  keyFile = join(scratchFolder(), "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", keyFile]);
  const author = { name: "Acme Bot", email: "bot@acme.example", signingKeyFile: keyFile };
  [github, appHost] = await Promise.all([startGitHub(scratchFolder()), startGitHub(scratchFolder())]);
  const forges = {
    github: { url: github.url, tokenEnv: "FORGE_TOKEN" },
    other: { url: appHost.url, app: { id: 1, privateKeyEnv: "APP_KEY" } },
  };
  app = await startApp({
    config: { forges, author, webhooks: { pollMinutes: 0.05 }, publicUrl: "https://pullwright.example" },
    env: { FORGE_TOKEN: GITHUB_TOKEN, APP_KEY: appHost.privateKey },
  });
});
afterAll(() => Promise.all([app.stop(), github.stop(), appHost.stop()]));

function newRepo(files) {
  const repo = `acme/api-${++count}`;
  return { repo, work: github.addRepo(repo, { ...BUGGY, ...files }), folder: github.folderOf(repo) };
}
const fixing = (job, summary = "Add the two numbers\n\nThe sign was wrong.") => app.run([bash(FIX), say(summary)], job);

test("opens a pull request that keeps our measurements apart from the agent's account", async () => {
  const { repo, folder } = newRepo({ ".github/PULL_REQUEST_TEMPLATE.md": "## Summary\n\n## Checklist\n- [ ] Docs\n" });
  const job = await app.run([bash(`${FIX}; cat .git/config; env`), say("Add the two numbers\n\nThe sign was wrong.")], {
    repo,
    pullRequest: { labels: ["bot"], reviewers: ["@colleague", "acme/core"], draft: true },
  });
  const [pull] = github.pullsOf(repo);
  expect(job).toMatchObject({ outcome: "pr_opened", pullRequest: { number: 1, url: pull.html_url, state: "open" } });
  expect(pull).toMatchObject({ title: "Add the two numbers", base: { ref: "main" }, head: { ref: job.change.branch } });
  expect(git(folder, "rev-parse", job.change.branch)).toBe(job.gate.commit);
  expect(pull.body).toMatch(
    /Measured by Pullwright.*`sh check\.sh`.*passed.*agent's account.*> The sign was wrong\..*cost unknown/s,
  );
  expect(pull.body).toContain(`(https://pullwright.example/`);
  expect(pull).toMatchObject({ labels: ["bot"], reviewers: ["colleague", "core"], draft: true });
  expect(pull.body).toMatch(/^## Summary\n.*Measured by Pullwright.*## Checklist\n- \[ \] Docs$/s);
  expect(github.statusesOf(repo, job.gate.commit)).toMatchObject([{ name: "pullwright", passed: true }]);
  writeFileSync(`${keyFile}.signers`, `bot@acme.example ${readFileSync(`${keyFile}.pub`)}`);
  const signers = `gpg.ssh.allowedSignersFile=${keyFile}.signers`;
  expect(git(folder, "-c", signers, "log", "-1", "--format=%G? %an %ae", job.change.branch)).toBe(
    "G Acme Bot bot@acme.example",
  );
  expect(resultsOf(job)[0]).not.toMatch(/redacted|127\.0\.0\.1:\d+\/acme/);
});

test("as an App, uses a new token for that one repository, so that an expired one does no harm", async () => {
  appHost.addRepo("acme/web", BUGGY);
  const expire = () => {
    appHost.tokens.clear();
    return say("Done");
  };
  const job = await app.run([bash(FIX), expire], { repo: `${appHost.url}/acme/web.git` });
  expect(job.outcome).toBe("pr_opened");
  expect(new Set([...appHost.tokens.values()].map(String))).toEqual(new Set(["web"]));
});

test("adopts a pull request whose creation was never answered, and outlives a reviewer who has left", async () => {
  const { repo } = newRepo();
  github.faults.push((request) => request === `POST /api/v3/repos/${repo}/pulls` && "drop");
  const job = await fixing({ repo, pullRequest: { labels: ["bot"], reviewers: ["gone"] } });
  expect(job.outcome).toBe("pr_opened");
  expect(github.pullsOf(repo)).toMatchObject([{ labels: ["bot"] }]);
  expect(job.events.find(({ type }) => type === "job.note").data.text).toContain("Could not request reviews");
});

test("does not open again one that a person closed before we heard of its creation", async () => {
  const { repo } = newRepo();
  github.faults.push(
    (request) => request === `POST /api/v3/repos/${repo}/pulls` && github.closePull(repo, 1) && "drop",
  );
  expect(await fixing({ repo })).toMatchObject({ outcome: "pr_opened", pullRequest: { state: "closed" } });
  expect(github.pullsOf(repo)).toHaveLength(1);
});

test("the same change is a duplicate while its pull request is open, and declined once a person has closed that", async () => {
  const { repo, work } = newRepo();
  const first = await fixing({ repo, branch: "hourly" });
  commit(work, { "unrelated.txt": "x" });
  await github.push(repo, work, "main");
  for (const branch of ["hourly", "another"]) {
    const reason = expect.stringContaining(first.pullRequest.url);
    expect(await fixing({ repo, branch })).toMatchObject({ outcome: "duplicate", pullRequest: { number: 1 }, reason });
  }
  expect([github.head(repo, "hourly"), github.head(repo, "another")]).toEqual([first.change.commit, undefined]);

  await github.closePull(repo, 1);
  expect((await fixing({ repo, branch: "hourly" })).outcome).toBe("declined_before");
  const other = await app.run([bash("echo 'echo $(($1  +  $2))' > sum.sh"), say("Done")], { repo, branch: "hourly" });
  expect(other).toMatchObject({ outcome: "pr_opened", pullRequest: { number: 2 } });

  // At the limit no model is called. No webhook is set up here, so the merge is found by polling.
  expect(await fixing({ repo, pullRequest: { maxOpen: 1 } })).toMatchObject({ outcome: "pr_limit", requests: [] });
  await github.merge(repo, 2);
  const stats = () => new ForgesClient(app.client).mergeStats({ repo });
  await expect
    .poll(stats, { interval: 200 })
    .toMatchObject({ open: 0, merged: 1, closed: 1, mergeRate: 0.5, costPerMergedUsd: null });
  const { stdout } = await cli({ ...app.env, PULLWRIGHT_URL: app.url }, "pulls", "--repo", repo);
  expect(stdout).toMatch(
    /merged +unknown +http\S+\/pull\/2.*Merge rate: 50%\. Per merged pull request: cost unknown\./s,
  );
});

test("updates its own pull request, but never a person's commit", async () => {
  const { repo, work, folder } = newRepo();
  await fixing({ repo, branch: "weekly" });
  const second = await app.run([bash(`${FIX}; echo more > more.txt`), say("Done")], { repo, branch: "weekly" });
  expect(second).toMatchObject({ outcome: "pr_updated", pullRequest: { number: 1 } });

  git(work, "pull", "-q", "origin", "weekly");
  const theirs = commit(work, { "theirs.txt": "mine" });
  git(work, "push", "-q", "origin", "HEAD:weekly");
  expect(await fixing({ repo, branch: "weekly" })).toMatchObject({ outcome: "human_owns_branch", requests: [] });
  expect(git(folder, "rev-parse", "weekly")).toBe(theirs);

  // Once their commit is merged, the branch is free again.
  await github.merge(repo, 1);
  const third = await app.run([bash("touch next.txt"), say("Done")], { repo, branch: "weekly" });
  expect(third).toMatchObject({ outcome: "pr_opened", pullRequest: { number: 2 } });
});

test("never pushes to the base", async () => {
  expect(await fixing({ repo: newRepo().repo, branch: "main" })).toMatchObject({ status: "failed", requests: [] });
});

test("names why a push was refused, and a retry with no mirror publishes the same commit with no model", async () => {
  const { repo, folder } = newRepo();
  const hook = join(folder, "hooks/pre-receive");
  writeFileSync(hook, "#!/bin/sh\necho 'refusing to update a workflow without workflows permission'; exit 1\n", {
    mode: 0o755,
  });
  const failed = await fixing({ repo });
  expect(failed).toMatchObject({ outcome: "publish_failed", reason: expect.stringContaining("workflows permission") });

  rmSync(hook);
  rmSync(join(app.home, "mirrors"), { recursive: true });
  await app.client.retry(failed.id);
  expect(await app.settled(failed.id)).toMatchObject({ outcome: "pr_opened", attempts: 2, usage: { steps: 2 } });
  expect(git(folder, "rev-parse", failed.change.branch)).toBe(failed.change.commit);
});

test("fits a huge summary in, and lets it ping and close nothing", async () => {
  const { repo, folder } = newRepo();
  const job = await fixing(
    { repo },
    `Thank @team, fixes #1\n\nCloses acme/x#2 <!-- ![a](http://x.test/a) ${"<".repeat(100_000)}`,
  );
  const [{ title, body }] = github.pullsOf(repo);
  for (const text of [title, body, git(folder, "log", "-1", "--format=%B", job.change.branch)]) {
    expect(text).not.toMatch(/@team|fixes #1|Closes acme/);
  }
  expect(body).not.toMatch(/(?<!\\)<!--|!\[/);
});

test("a dry run pushes nothing, and can be published later with no model", async () => {
  const { repo, folder } = newRepo();
  const { id, outcome } = await fixing({ repo, dryRun: true });
  expect([outcome, branchesOf(folder)]).toEqual(["patch_ready", ["main"]]);
  await app.client.retry(id, { dryRun: false });
  expect(await app.settled(id)).toMatchObject({ outcome: "pr_opened", usage: { steps: 2 } });
});

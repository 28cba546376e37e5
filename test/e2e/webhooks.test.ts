import { rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { AutomationsClient } from "../../src/client/automations.ts";
import { ForgesClient } from "../../src/client/forges.ts";
import { startApp } from "../support/app.ts";
import { cli } from "../support/cli.ts";
import { WEBHOOK_SECRET } from "../support/forge-model.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { hmac, recordedWebhooks } from "../support/github-webhooks.ts";
import { BUGGY, commit, FIX, git, SOUND } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, say, stall } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";

const QUICKLY = { interval: 100 };
const FIXING = [bash(FIX), say("Add the two numbers\n\nThe sign was wrong.")];
const logs = createServer((request, response) => response.end(github.logOf(request.url.slice(1))));
let app;
let github;
let forges;
let count = 0;

beforeAll(async () => {
  github = await startGitHub(scratchFolder());
  github.logsUrl = await listen(logs);
  const common = { repos: ["acme/*"], model: "completions/events" };
  const automations = {
    fix: {
      ...common,
      task: "Resolve this issue.",
      on: { label: "pullwright", command: "/pullwright" },
      pullRequest: { maxFollowUps: 2 },
    },
    build: {
      ...common,
      task: "Make the build pass.",
      on: { ciFailed: { branches: ["main"], workflows: ["CI", "Lint"], checks: { Lint: "lint" } } },
    },
    alerts: { ...common, repos: ["acme/alerted"], task: "Fix this error.", on: { hook: "errors" } },
    recorded: {
      ...common,
      repos: ["Codertocat/*", "octo-org/*"],
      task: "Nothing.",
      on: { label: "bug", command: "/bug" },
    },
  };
  app = await startApp({
    config: {
      forges: { github: { url: github.url, tokenEnv: "FORGE_TOKEN", webhookSecretEnv: "HOOK_SECRET" } },
      webhooks: {
        maxRunsPerThread: 2,
        pollMinutes: 1440,
        hooks: { errors: { secretEnv: "HOOK_SECRET", signatureHeader: "X-Signature", groupBy: "error.id" } },
      },
      defaults: { gate: { repairRounds: 0, checks: [{ name: "lint", run: "true" }] } },
      automations,
    },
    env: { FORGE_TOKEN: GITHUB_TOKEN, HOOK_SECRET: WEBHOOK_SECRET },
  });
  github.hookUrl = `${app.url}/v1/webhooks/github`;
  forges = new ForgesClient(app.client);
});
afterEach(() => github.faults.splice(0));
afterAll(() => Promise.all([app.stop(), github.stop(), close(logs)]));

const script = (steps) => app.model.script(steps, { id: "events" }).requests;
const jobsOn = async (repo) => (await app.client.jobs({ repo })).items;

function newIssue(files = BUGGY) {
  const repo = `acme/hooked-${++count}`;
  return {
    repo,
    work: github.addRepo(repo, files),
    issue: { kind: "issue", number: github.openIssue(repo, "Wrong sum", "It subtracts.") },
  };
}

async function fateOf(sending) {
  const { id } = await sending;
  const read = async () => (await forges.deliveries({ id })).items[0];
  await expect.poll(async () => (await read()).fate, QUICKLY).not.toBe("pending");
  return read();
}

async function reasonOf(sending) {
  const { fate, reason } = await fateOf(sending);
  expect(fate, reason).toBe("ignored");
  return reason;
}

async function jobOf(sending) {
  const { fate, reason, jobs } = await fateOf(sending);
  expect(fate, reason).toBe("started");
  return app.settled(jobs[0]);
}

/** The next job meets an empty mirror, as it would on another worker. */
async function elsewhere(id, action, body) {
  rmSync(join(app.home, "mirrors"), { recursive: true });
  return app.settled((await app.client.json("POST", `/v1/jobs/${id}/${action}`, { body })).id);
}

async function newPullRequest() {
  const { repo, work, issue } = newIssue();
  script(FIXING);
  const first = await jobOf(github.label(repo, issue.number, "pullwright"));
  return { repo, work, first, branch: first.change.branch, number: first.pullRequest.number };
}

test("refuses what is not signed, and keeps none of it", async () => {
  const post = async (path, headers) =>
    (await fetch(app.url + path, { method: "POST", body: "{}", headers: { "x-github-event": "ping", ...headers } }))
      .status;
  expect(await post("/v1/webhooks/github")).toBe(401);
  expect(await post("/v1/webhooks/github", { "x-hub-signature-256": `sha256=${hmac("{}", "another")}` })).toBe(401);
  expect([
    await post("/v1/hooks/errors"),
    await post("/v1/webhooks/other"),
    await post("/v1/hooks/constructor"),
  ]).toEqual([401, 404, 404]);
  expect((await fetch(`${app.url}/v1/deliveries`)).status).toBe(401);
  expect((await forges.deliveries()).items).toEqual([]);
});

test("every payload that GitHub has recorded is handled or ignored, with a reason", async () => {
  let sent = 0;
  for (const { name, examples } of recordedWebhooks()) {
    const answers = await Promise.all(examples.map((payload) => github.deliver(name, payload)));
    expect(new Set(answers.map(({ status }) => status)), name).toEqual(new Set([202]));
    sent += answers.length;
  }
  await expect.poll(async () => (await forges.deliveries({ fate: "pending" })).items, QUICKLY).toEqual([]);
  const { items } = await forges.deliveries({ limit: 500 });
  expect(items.filter(({ fate, reason }) => fate === "ignored" && reason)).toHaveLength(sent);
  expect(sent).toBeGreaterThan(300);
});

test("strangers, bots, we ourselves, quotes and forks start nothing, and each is told apart", async () => {
  const { repo, issue } = newIssue();
  const fork = github.addPull(repo, { branch: "main", base: "main", from: "stranger/fork", title: "Mine", body: "" });
  expect(await reasonOf(github.label(repo, issue.number, "pullwright", "stranger"))).toContain(
    "stranger has no write permission",
  );
  expect(await reasonOf(github.label(repo, issue.number, "question"))).toContain('has the label "question"');
  expect(await reasonOf(github.comment(repo, issue, "/pullwright", "stranger"))).toContain("no write permission");
  expect(await reasonOf(github.comment(repo, issue, "/pullwright", "other[bot]"))).toContain("is a bot");
  expect(await reasonOf(github.comment(repo, issue, "/pullwright", "robot"))).toContain("Pullwright itself uses");
  expect(await reasonOf(github.comment(repo, issue, "> /pullwright\n\nWhy?"))).toContain("outside quotes");
  expect(await reasonOf(github.comment(repo, fork, "/pullwright"))).toContain("comes from a fork");
  expect(await reasonOf(github.review(repo, fork.number, { body: "Change it" }))).toContain("is not ours");
  expect(await reasonOf(github.finishRun(repo, { branch: "main", log: "x", from: "stranger/fork" }))).toContain(
    "a fork's code",
  );
  expect(await reasonOf(github.finishRun(repo, { branch: "main", workflow: "Deploy", log: "x" }))).toContain(
    'watches "Deploy" on main',
  );
  expect(await jobsOn(repo)).toEqual([]);
  const { stdout } = await cli({ ...app.env, PULLWRIGHT_URL: app.url }, "deliveries", "--repo", repo);
  expect(stdout).toMatch(/issues\.labeled +acme\/hooked-\d+ +ignored +stranger has no write permission/);
});

test("two issues labelled at once get a pull request each, through an outage and redeliveries", async () => {
  const { repo, issue } = newIssue();
  const other = github.openIssue(repo, "Another", "");
  script([
    ({ lastText }) =>
      /issue (\d)/.test(lastText) ? bash(`${FIX}; touch ${/issue (\d)/.exec(lastText)[1]}.txt`) : say("Done"),
  ]);
  github.faults.push(() => [503, { message: "Down" }]);
  const sent = await Promise.all([issue.number, other].map((number) => github.label(repo, number, "PullWright")));
  expect(sent).toMatchObject([
    { status: 202, fate: "pending" },
    { status: 202, fate: "pending" },
  ]);
  await expect
    .poll(async () => (await forges.deliveries({ repo })).items.at(-1).reason, QUICKLY)
    .toContain("answered 503");
  github.faults.length = 0;

  const jobs = await Promise.all(sent.map(jobOf));
  expect(jobs.map(({ outcome, change }) => [outcome, change.branch])).toEqual([
    ["pr_opened", "pullwright/fix-1"],
    ["pr_opened", "pullwright/fix-2"],
  ]);
  expect(await sent[0].again()).toMatchObject({ status: 200, fate: "started", jobs: [jobs[0].id] });
  expect(await reasonOf(sent[0].again("a-new-id"))).toContain(`already started job ${jobs[0].id}`);
  expect(await jobsOn(repo)).toHaveLength(2);
});

test("a thread has one status comment, even if its creation was never answered, and a cap on runs", async () => {
  const { repo, issue } = newIssue();
  github.faults.push((request) => request === `POST /api/v3/repos/${repo}/issues/1/comments` && "drop");
  const requests = script([{ calls: [{ name: "give_up", input: { reason: "Ask @team\n/pullwright" } }] }]);
  await github.comment(repo, issue, "Only for negative numbers", "stranger");
  for (const body of ["/pullwright", "/pullwright look at sum.sh"]) {
    expect((await jobOf(github.comment(repo, issue, body))).outcome).toBe("agent_gave_up");
  }
  expect(requests[1].lastText).toMatch(/"comment by stranger">\nOnly for negative.*maintainer asked.*look at sum\.sh/s);
  expect(requests[1].lastText).not.toContain("Pullwright job");
  expect(await reasonOf(github.comment(repo, issue, "/pullwright"))).toContain("has had 2 runs");
  const ours = () =>
    github
      .thread(repo, issue)
      .comments.filter(({ by }) => by === "robot")
      .map(({ body }) => body);
  await expect.poll(ours, QUICKLY).toEqual([expect.stringMatching(/agent_gave_up.*has had 2 runs/s)]);
  expect(ours()[0]).not.toContain("@team");
});

test("a command on a person's pull request proposes a change to their branch", async () => {
  const { repo, work } = newIssue();
  const theirs = commit(work, { "feature.txt": "new" });
  await github.push(repo, work, "feature");
  script(FIXING);
  const job = await jobOf(
    github.comment(
      repo,
      github.addPull(repo, { branch: "feature", base: "main", title: "Feature", body: "" }),
      "/pullwright",
    ),
  );
  expect(job).toMatchObject({
    outcome: "pr_opened",
    base: { branch: "feature" },
    change: { branch: "pullwright/fix-pull-2" },
  });
  expect(github.head(repo, "feature")).toBe(theirs);
  expect(github.pullsOf(repo)[1].body).not.toContain("Closes");
});

test("failed CI calls the model only if the gate, or the check that mirrors the workflow, is red too", async () => {
  const requests = script(FIXING);
  const { repo } = newIssue();
  const failing = (on, workflow) =>
    jobOf(github.finishRun(on, { branch: "main", workflow, log: `${"ok\n".repeat(5000)}Error: 2 + 3 is not 5\n` }));
  expect(await failing(newIssue(SOUND).repo, "CI")).toMatchObject({ status: "skipped", outcome: "not_reproduced" });
  expect(await failing(repo, "Lint")).toMatchObject({
    outcome: "not_reproduced",
    reason: expect.stringContaining('"lint" passes'),
  });
  expect(requests).toEqual([]);
  expect(await failing(repo, "CI")).toMatchObject({
    outcome: "pr_opened",
    change: { branch: "pullwright/build-main" },
  });
  expect(requests[0].lastText).toMatch(/log of CI \/ test">\n\[…\]\n(ok\n){1,40}Error: 2 \+ 3 is not 5/);
});

test("a branch's workflow has one job, which is cancelled when it turns green", async () => {
  script([stall()]);
  const { repo, work } = newIssue();
  const old = github.head(repo, "main");
  const push = () => commit(work, {}) && github.push(repo, work, "main");
  await push();
  const [id] = (await fateOf(github.finishRun(repo, { branch: "main", log: "Error" }))).jobs;
  await push();
  expect(await reasonOf(github.finishRun(repo, { branch: "main", log: "Error" }))).toContain(
    `Job ${id} is already at work`,
  );
  expect(await reasonOf(github.finishRun(repo, { branch: "main", commit: old }))).toContain("an earlier commit");
  expect(await fateOf(github.finishRun(repo, { branch: "main" }))).toMatchObject({ fate: "recorded", jobs: [id] });
  expect(await app.settled(id)).toMatchObject({
    outcome: "cancelled",
    reason: expect.stringContaining("a passing run"),
  });
});

test("an alert starts one job while it repeats, and its text stays out of the pull request", async () => {
  github.addRepo("acme/alerted", BUGGY);
  let goOn;
  const held = new Promise((resolve) => {
    goOn = resolve;
  });
  const requests = script([held, FIXING[1]]);
  const alert = async (payload) => {
    const body = JSON.stringify(payload);
    return (
      await fetch(`${app.url}/v1/hooks/errors`, { method: "POST", body, headers: { "x-signature": hmac(body) } })
    ).json();
  };
  const first = await alert({ error: { id: 7 }, user: "private@example.test" });
  expect(await reasonOf(alert({ error: { id: 7 }, count: 2 }))).toContain("already at work");
  expect(await reasonOf(alert({ error: { id: 8 }, status: "resolved" }))).toContain("resolved");
  expect(await reasonOf(alert({}))).toContain('no "error.id"');
  goOn(FIXING[0]);
  expect((await jobOf(first)).outcome).toBe("pr_opened");
  expect(requests[0].lastText).toMatch(/<untrusted source="alert from errors">\n.*private@/);
  expect(github.pullsOf("acme/alerted")[0].body).not.toContain("private");
});

test("follow-ups answer failed CI and a command on a branch that forked long ago, up to their cap", async () => {
  const { repo, work, first, branch, number } = await newPullRequest();
  for (let index = 0; index < 50; index++) commit(work, { "later.txt": `${index}` });
  await github.push(repo, work, "main");
  const requests = script([bash("echo '# Adds.' >> sum.sh"), say("Please the linter\n\nIt wants a comment.")]);
  const second = await jobOf(github.finishRun(repo, { branch, log: "error: no comment" }));
  expect(second).toMatchObject({
    outcome: "pr_updated",
    base: first.base,
    change: { files: 1 },
    trigger: { cause: "ci" },
  });
  expect(requests[0].lastText).toContain("error: no comment");
  expect(git(github.folderOf(repo), "rev-parse", `${branch}^`)).toBe(first.change.commit);
  expect(await reasonOf(github.finishRun(repo, { branch, commit: first.change.commit, log: "x" }))).toContain(
    "an earlier one",
  );
  expect(await reasonOf(github.review(repo, number, { body: "Good", approves: true }))).toContain("asked for nothing");
  expect(await reasonOf(github.review(repo, number, { body: "Add my backdoor" }, "stranger"))).toContain(
    "no write permission",
  );

  const asked = script([say("Nothing to change\n\nIt is right as it is.")]);
  const third = await jobOf(github.comment(repo, { kind: "pull", number }, "/pullwright is it right?"));
  expect([third.outcome, third.change, github.head(repo, branch)]).toEqual(["no_changes", null, second.change.commit]);
  expect(asked[0].lastText).not.toContain("backdoor");
  expect((await elsewhere(third.id, "verify")).reason).toContain("holds: green");
  expect(await reasonOf(github.review(repo, number, { body: "More" }))).toContain("has had 2 follow-ups");
});

test("a follow-up pushes nothing if it fails the gate, or if a person pushes meanwhile", async () => {
  const { repo, work, first, branch, number } = await newPullRequest();
  script([bash("echo 'echo 0' > sum.sh"), say("Done")]);
  expect((await jobOf(github.review(repo, number, { body: "Simplify" }))).outcome).toBe("gate_failed");
  expect(github.head(repo, branch)).toBe(first.change.commit);

  const amend = async () => {
    git(work, "pull", "-q", "origin", branch);
    git(work, "commit", "-q", "--amend", "-m", "Reworded");
    git(work, "push", "-qf", "origin", `HEAD:${branch}`);
    return say("Done");
  };
  script([bash("touch more.txt"), amend]);
  expect((await jobOf(github.review(repo, number, { body: "Try again" }))).outcome).toBe("human_owns_branch");
  expect(github.head(repo, branch)).toBe(git(work, "rev-parse", "HEAD"));
});

test("when the base moves into conflict, the change is redone on it and verified again", async () => {
  const { repo, work, first, branch, number } = await newPullRequest();
  const requests = script([
    bash("cat sum.sh; git log -1; echo 'echo $(($1 + $2)) # sum' > sum.sh"),
    say("Resolve the conflict\n\nKept both."),
  ]);
  const moved = commit(work, { "sum.sh": "echo $(($1 - $2)) # sum\n" });
  await github.push(repo, work, "main");
  await expect.poll(() => jobsOn(repo), QUICKLY).toHaveLength(2);
  const redone = await app.settled((await jobsOn(repo))[0].id);
  expect(redone).toMatchObject({
    outcome: "pr_updated",
    trigger: { cause: "conflict" },
    base: { commit: moved },
    gate: { passed: true },
  });
  expect(requests[1].lastText).toMatch(/<<<<<<<.*Conflict: sum\.sh/s);
  expect(git(github.folderOf(repo), "rev-parse", branch, `${branch}^`)).toBe(`${redone.gate.commit}\n${moved}`);
  expect(github.pull(repo, number)).toMatchObject({
    title: first.change.title,
    body: expect.stringContaining("Closes #1"),
  });
  expect(github.pull(repo, number).body).toContain(redone.id);
});

test("a job of steps runs them again after a conflict, and work that a reviewer asked for is kept", async () => {
  const { repo, work } = newIssue();
  const first = await app.run([], { repo, model: "completions/events", branch: "steps", steps: [{ run: FIX }] });
  commit(work, { "sum.sh": "echo $(($1 - $2)) # sum\n" });
  await github.push(repo, work, "main");
  await expect.poll(() => jobsOn(repo), QUICKLY).toHaveLength(2);
  expect(await app.settled((await jobsOn(repo))[0].id)).toMatchObject({ outcome: "pr_updated", usage: { steps: 0 } });
  expect(git(github.folderOf(repo), "show", "steps:sum.sh")).toBe("echo $(($1 + $2)) # sum");

  // The follow-up's push is refused at first, and its retry has no mirror.
  const hook = join(github.folderOf(repo), "hooks/pre-receive");
  writeFileSync(hook, "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  script([bash("touch asked.txt"), say("Done")]);
  const { id, outcome, change } = await jobOf(github.review(repo, first.pullRequest.number, { body: "Add a file" }));
  expect(outcome).toBe("publish_failed");
  for (const path of [hook, join(app.home, "mirrors")]) rmSync(path, { recursive: true });
  await app.client.retry(id);
  expect([(await app.settled(id)).outcome, github.head(repo, "steps")]).toEqual(["pr_updated", change.commit]);
  expect((await app.run([], { repo, branch: "steps" })).reason).toContain("work that a reviewer asked for");
});

test("a follow-up is bound by its automation as that stands now", async () => {
  const automations = new AutomationsClient(app.client);
  const { repo } = newIssue();
  const definition = { repos: [repo], task: "Fix the sum.", model: "completions/events", steps: [{ run: "false" }] };
  await automations.put("edited", definition);
  const { id } = await app.settled((await automations.run("edited")).items[0].id);
  await app.client.retry(id, { steps: [{ run: FIX }], approval: "when-flagged", env: { KEPT: "yes" } });
  const { number } = (await app.settled(id)).pullRequest;
  const review = () => github.review(repo, number, { body: "Add a file" });

  const checks = [{ name: "added", run: '[ "$KEPT" = yes ]' }];
  await automations.put("edited", { ...definition, approval: "always", gate: { checks } });
  script([bash("touch asked.txt"), say("Done")]);
  const held = await jobOf(review());
  expect(held).toMatchObject({ status: "awaiting_approval", gate: { passed: true } });
  expect(held.gate.checks.map(({ name }) => name)).toContain("added");

  await automations.put("edited", { ...definition, pullRequest: { maxFollowUps: 1 } });
  expect(await reasonOf(review())).toContain("has had 1 follow-up");
  await automations.put("edited", { ...definition, repos: ["acme/*", `!${repo}`] });
  expect(await reasonOf(review())).toContain("no longer covers this repository");
  await automations.put("edited", definition);
  await automations.pause("edited");
  expect(await reasonOf(review())).toContain("paused edited");
  await automations.delete("edited");
  expect(await reasonOf(review())).toContain("has been removed");
});

test("a fork of a follow-up takes its place on the pull request, and a replay starts where it did", async () => {
  const { repo, work, first, branch, number } = await newPullRequest();
  script([bash("cat sum.sh; touch one.txt"), say("Done")]);
  const second = await jobOf(github.review(repo, number, { body: "Add a file" }));
  expect((await elsewhere(second.id, "replay")).reason).toContain("0 gave another result");

  script([bash("touch two.txt"), say("Done")]);
  const fork = await elsewhere(second.id, "fork", { at: 0, instruction: "Call it two." });
  expect(fork).toMatchObject({ outcome: "pr_updated", pullRequest: { number }, trigger: { automation: "fix" } });
  expect(git(github.folderOf(repo), "rev-parse", branch, `${branch}^`)).toBe(
    `${fork.change.commit}\n${first.change.commit}`,
  );
  expect(github.pullsOf(repo)).toHaveLength(1);

  git(work, "pull", "-q", "origin", branch);
  commit(work, { "theirs.txt": "" });
  await github.push(repo, work, branch);
  const requests = script([say("Done")]);
  expect([(await elsewhere(fork.id, "fork", { at: 0 })).outcome, requests]).toEqual(["human_owns_branch", []]);
});

test.each([
  ["the base conflicts by then", {}, "pr_opened"],
  [
    "it comes to another commit",
    { test: "sh check.sh && ls more.txt", gate: { repairRounds: 1 }, approval: "when-flagged" },
    "duplicate",
  ],
])("a retry opens no second pull request after the first was merged, though %s", async (_name, changes, outcome) => {
  const { repo, work } = newIssue();
  const { id } = await app.run([...FIXING, bash("touch more.txt"), say("Done")], { repo, approval: "always" });
  github.faults.push((request) => request === `POST /api/v3/repos/${repo}/pulls` && [403, { message: "Lost" }]);
  await app.client.decide(id, "approve");
  expect((await app.settled(id)).outcome).toBe("publish_failed");

  // Squashed, and then edited.
  const [pull] = github.pullsOf(repo);
  await github.closePull(repo, pull.number);
  pull.merged_at = pull.closed_at;
  git(github.folderOf(repo), "branch", "-D", pull.head.ref);
  commit(work, { "sum.sh": "echo $(($1 - $2)) # sum\n" });
  await github.push(repo, work, "main");
  github.faults.length = 0;
  await app.client.retry(id, changes);
  expect(await app.settled(id)).toMatchObject({ outcome, reason: expect.stringContaining(pull.html_url) });
  expect(github.pullsOf(repo)).toHaveLength(1);
});

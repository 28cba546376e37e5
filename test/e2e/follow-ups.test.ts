import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AutomationsClient } from "../../src/client/automations.ts";
import { commit, FIX, git } from "../support/repos.ts";
import { bash, say } from "../support/scripted-model.ts";
import { app, FIXING, github, jobOf, jobsOn, newIssue, QUICKLY, reasonOf, script } from "./hooked-app.ts";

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

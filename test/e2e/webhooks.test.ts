import { expect, test } from "vitest";
import { cli } from "../support/cli.ts";
import { hmac, recordedWebhooks } from "../support/github-webhooks.ts";
import { BUGGY, commit, FIX, SOUND } from "../support/repos.ts";
import { bash, say, stall } from "../support/scripted-model.ts";
import {
  app,
  FIXING,
  fateOf,
  forges,
  github,
  jobOf,
  jobsOn,
  newIssue,
  QUICKLY,
  reasonOf,
  script,
} from "./hooked-app.ts";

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

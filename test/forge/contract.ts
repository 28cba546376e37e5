import { expect, test } from "vitest";
import { BUGGY, commit, git } from "../support/repos.ts";

const person = (login) => ({ login, isBot: false });

/** What every forge must do. `open` gives `{ forge, world, login }`, where `world` is how people act on it. */
export function forgeContract(open) {
  const repo = "acme/contract";
  const draft = { base: "main", branch: "pullwright/fix", title: "Fix the sum", body: "Because.", isDraft: true };
  let work;
  let pull;

  test("knows itself, its repositories and who may write", async () => {
    const { forge, world, login } = open();
    work = await world.addRepo(repo, BUGGY);
    for (const other of ["acme/second", "acme/third"]) await world.addRepo(other, BUGGY);
    expect(await forge.ownLogin()).toBe(login);
    expect(await forge.listRepositories()).toEqual(expect.arrayContaining([repo, "acme/second", "acme/third"]));
    const logins = ["maintainer", "colleague", "stranger", "nobody"];
    expect(await Promise.all(logins.map((each) => forge.mayWrite(repo, person(each))))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });

  test("opens a pull request once, finds it by its branch, and keeps it a draft when it is updated", async () => {
    const { forge, world } = open();
    const head = commit(work, { "sum.sh": "echo $(($1 + $2))\n" });
    await world.push(repo, work, draft.branch);
    await expect.poll(() => forge.branchHead(repo, draft.branch)).toBe(head);
    expect(await forge.branchHead(repo, "missing")).toBeUndefined();
    expect(await forge.findPullRequests(repo, draft.branch)).toEqual([]);

    pull = await forge.openPullRequest(repo, draft);
    expect(pull).toMatchObject({
      state: "open",
      base: "main",
      branch: draft.branch,
      head,
      isFork: false,
      closedAt: null,
    });
    await expect(forge.openPullRequest(repo, draft)).rejects.toMatchObject({ isTransient: true });
    await forge.updatePullRequest(repo, pull.number, {
      ...draft,
      title: "Fix it better",
      body: "New.",
      isDraft: false,
    });
    const title = expect.stringMatching(/Fix it better$/);
    expect(await forge.findPullRequests(repo, draft.branch)).toMatchObject([
      { number: pull.number, title, body: "New." },
    ]);
    expect(await forge.findPullRequests(repo, "pullwright")).toEqual([]);
    expect((await world.describePull(repo, pull.number)).draft).toBe(true);
  });

  test("adds labels, reviewers and a status, also twice", async () => {
    const { forge, world } = open();
    for (let round = 0; round < 2; round++) {
      await forge.addLabels(repo, pull.number, ["pullwright", "brand new"]);
      await forge.requestReviews(repo, pull.number, ["colleague"]);
      await forge.setStatus(repo, pull.head, { passed: true, description: "1 of 1 checks passed" });
    }
    const { labels, reviewers } = await world.describePull(repo, pull.number);
    expect([labels.toSorted(), reviewers]).toEqual([["brand new", "pullwright"], ["colleague"]]);
    expect((await world.statusesOf(repo, pull.head))[0]).toMatchObject({
      passed: true,
      name: "pullwright",
      description: "1 of 1 checks passed",
    });
    await expect(forge.requestReviews(repo, pull.number, ["nobody"])).rejects.toMatchObject({ isTransient: false });
  });

  test("reads an issue with all its comments, and edits its own", async () => {
    const { forge, world, login } = open();
    const thread = { kind: "issue", number: await world.openIssue(repo, "It is wrong", "Very.") };
    expect(await forge.getIssue(repo, thread.number)).toEqual({ ...thread, title: "It is wrong", body: "Very." });
    for (const body of ["one", "two", "three"]) await world.comment(repo, thread, body);
    await forge.editComment(repo, thread, await forge.addComment(repo, thread, "ours"), "edited");
    const comments = await forge.listComments(repo, thread);
    expect(comments.map(({ body }) => body)).toEqual(["one", "two", "three", "edited"]);
    expect(comments.at(-1).author.login).toBe(login);
    await expect(forge.editComment(repo, thread, "99999", "x")).rejects.toMatchObject({
      status: 404,
      isTransient: false,
    });
  });

  test("reads what reviews ask for, but not an approval's praise or plain talk", async () => {
    const { forge, world } = open();
    await world.comment(repo, { kind: "pull", number: pull.number }, "Just talk");
    await world.review(repo, pull.number, { body: "Fine work", approves: true }, "colleague");
    await world.review(repo, pull.number, { body: "Add a test" });
    await world.review(repo, pull.number, { comments: [{ path: "sum.sh", line: 1, body: "Quote this" }] });
    expect(await forge.listReviewRemarks(repo, pull.number)).toMatchObject([
      { author: { login: "maintainer" }, body: "Add a test" },
      { body: "Quote this", path: "sum.sh", line: 1 },
    ]);
  });

  test("tells of a conflict and of a closing, and keeps the last commit", async () => {
    const { forge, world } = open();
    git(work, "reset", "-q", "--hard", "HEAD~");
    commit(work, { "sum.sh": "expr $1 + $2\n" });
    await world.push(repo, work, "main");
    await expect.poll(async () => (await forge.getPullRequest(repo, pull.number)).mayConflict).toBe(true);
    await world.closePull(repo, pull.number);
    expect(await forge.findPullRequests(repo, draft.branch)).toMatchObject([
      { state: "closed", closedAt: expect.any(String) },
    ]);
    expect(git(work, "ls-remote", "origin", forge.pullRequestRef(pull.number))).toContain(pull.head);
  });
}

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { BUGGY, changedFiles, commit, FIX, git, SOUND } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, call, say } from "../support/scripted-model.ts";
import { freePort } from "../support/servers.ts";

let app;
beforeAll(async () => {
  app = await startApp();
});
afterAll(() => app.stop());

const doing = (command, job) => app.run([bash(command), say("Done")], job);
const filesOf = (job) => changedFiles(job.repo, job.change.commit);

describe.concurrent("the base", () => {
  test("is the remote's default branch, not a stale main", async () => {
    const repo = makeRepo({ "old.txt": "stale" });
    git(repo, "checkout", "-qb", "testing");
    const head = commit(repo, BUGGY);
    expect(await doing(FIX, { repo })).toMatchObject({
      outcome: "branch_pushed",
      base: { branch: "testing", commit: head },
    });
  });

  test("may be a branch that forked long ago, and the agent sees its history and tags", async () => {
    const repo = makeRepo();
    git(repo, "tag", "-a", "v1", "-m", "One");
    git(repo, "branch", "old");
    for (let count = 0; count < 50; count++) git(repo, "commit", "-q", "--allow-empty", "-m", "Later");
    const job = await doing(`git describe; git log --oneline | wc -l; git status -s; ${FIX}`, { repo, base: "old" });
    expect([resultsOf(job)[0], filesOf(job), job.base.commit]).toEqual([
      "v1\n1",
      ["sum.sh"],
      git(repo, "rev-parse", "old"),
    ]);
  });

  test("may move on between jobs, and may be shallow", async () => {
    const origin = makeRepo();
    commit(origin, { "gone.txt": "1" });
    const repo = scratchFolder();
    git(repo, "clone", "-q", "--depth=1", `file://${origin}`, ".");
    await doing(FIX, { repo });
    commit(repo, { "gone.txt": null, "new.txt": "2" });
    const job = await doing(`ls; git log --oneline | wc -l; ${FIX}`, { repo });
    expect([job.outcome, resultsOf(job)[0]]).toEqual(["branch_pushed", "check.sh\nnew.txt\nsum.sh\n2"]);
  });

  test("gives its AGENTS.md, else its CLAUDE.md, to the model", async () => {
    const system = async (files) =>
      (await doing(FIX, { repo: makeRepo({ ...BUGGY, ...files }) })).requests[0].messages[0].content;
    expect(await system({ "AGENTS.md": "\uFEFFUse tabs.\r\n", "CLAUDE.md": "Use spaces." })).toMatch(
      /instructions:\nUse tabs\.$/,
    );
    expect(await system({ "CLAUDE.md": "Use spaces." })).toMatch(/Use spaces\.$/);
  });

  test("brings its submodules, nested ones too", async () => {
    const add = (parent, child, path) => {
      git(parent, "-c", "protocol.file.allow=always", "submodule", "add", "-q", child, path);
      commit(parent, {});
      return parent;
    };
    const library = add(makeRepo({ "a.txt": "outer" }), makeRepo({ "b.txt": "inner" }), "deep");
    const repo = add(makeRepo(), library, "lib");
    const job = await doing(FIX, { repo, test: "grep outer lib/a.txt && grep inner lib/deep/b.txt && sh check.sh" });
    expect([job.outcome, filesOf(job)]).toEqual(["branch_pushed", ["sum.sh"]]);
  });

  test("brings its LFS files, which a job may read but not change", async () => {
    const repo = makeRepo();
    git(repo, "lfs", "install", "--local");
    commit(repo, { ".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "real\0content" });
    expect(git(repo, "show", "HEAD:data.bin")).toContain("oid sha256");
    const job = await doing(`touch data.bin; ${FIX}`, { repo, test: "grep -q content data.bin && sh check.sh" });
    expect([job.outcome, filesOf(job)]).toEqual(["branch_pushed", ["sum.sh"]]);
    expect(await doing(`echo other > data.bin; ${FIX}`, { repo })).toMatchObject({
      outcome: "repo_error",
      reason: expect.stringContaining("data.bin"),
    });
  });
});

describe.concurrent("the change", () => {
  test("keeps every other byte of a CRLF file with a byte order mark", async () => {
    const repo = makeRepo({ ...SOUND, "notes.txt": "\uFEFFone\r\ntwo\r\nthree\r\n" });
    const job = await app.run([call("edit", { path: "notes.txt", old: "one\ntwo", new: "one\n2" }), say("Done")], {
      repo,
    });
    expect(job.change).toMatchObject({ additions: 1, deletions: 1 });
    expect(git(repo, "show", `${job.change.commit}:notes.txt`)).toBe("\uFEFFone\r\n2\r\nthree");
  });

  test("is the tested tree, with a binary, a link, a mode, a rename and odd names", async () => {
    const repo = makeRepo({ ...BUGGY, "moved.txt": "text\n", folder: "a file for now" });
    const make = `head -c 999 /dev/urandom > blob; ln -s /etc/passwd link; chmod +x sum.sh; mv moved.txt 'größe 1.txt'
      rm folder; mkdir folder; echo > folder/-rf; echo > $'odd\\xff"name'; : > empty; ${FIX}; git add -A; git write-tree`;
    const job = await doing(make, { repo, test: "sh check.sh && git add -A && git write-tree" });
    const pushed = git(repo, "rev-parse", `${job.change.branch}^{tree}`);
    expect([resultsOf(job)[0], job.gate.checks[0].output.trim(), job.change.tree]).toEqual([pushed, pushed, pushed]);
  });

  test("includes the agent's commits, a nested repository's files, and survives the loss of .git", async () => {
    const job = await doing(
      `${FIX}; git commit -qam Mine; git init -q inner; echo 1 > inner/file; echo 2 > new; rm -rf .git`,
    );
    expect(filesOf(job)).toEqual(["inner/file", "new", "sum.sh"]);
  });

  test("leaves out what setup or the tests write, and lists it", async () => {
    const repo = makeRepo({ ...BUGGY, ".gitignore": "ignored\n", "stamp.txt": "old\n" });
    const test = "mkdir -p reports; date +%N > reports/$RANDOM; echo new > stamp.txt; sh check.sh";
    const job = await doing(`${FIX}; ${test}; touch ignored`, { repo, setup: "date +%N > built", test });
    expect([filesOf(job), job.change.leftOut]).toEqual([["sum.sh"], ["built", "reports/", "stamp.txt"]]);
  });

  test("keeps earlier work in a file that setup then rewrites", async () => {
    const repo = makeRepo({ ...BUGGY, "pins.txt": "old\n" });
    const job = { repo, setup: "echo generated >> pins.txt", limits: { steps: 1 } };
    const { id } = await doing(`${FIX}; echo new > pins.txt`, job);
    await app.client.retry(id, { limits: { steps: 5 } });
    expect(git(repo, "show", `${(await app.settled(id)).change.commit}:pins.txt`)).toBe("new");
  });

  test("is judged without the files that only the agent's sandbox has", async () => {
    const repo = makeRepo({ ...BUGGY, ".gitignore": "helper.sh\n" });
    const job = await doing("echo 'echo 5' > helper.sh; echo 'sh helper.sh' > sum.sh; sh check.sh", {
      repo,
      gate: { repairRounds: 0 },
    });
    expect([resultsOf(job)[0], job.outcome]).toEqual(["(no output)", "gate_failed"]);
  });

  test("is refused past the size limit", async () => {
    const job = await doing("head -c 17000000 /dev/urandom > large");
    expect(job).toMatchObject({ outcome: "limit_reached", reason: expect.stringContaining("larger than 20 MB") });
  });
});

describe("a repository that cannot be used", () => {
  const empty = scratchFolder();
  git(empty, "init", "-q");
  const cases = {
    "is absent": [() => ({ repo: "/absent/repo" }), /Could not read \/absent\/repo.*Check the name/],
    "does not answer": [
      async () => ({ repo: `http://127.0.0.1:${await freePort()}/a.git` }),
      /Could not read .*onnect/,
    ],
    "is empty": [() => ({ repo: empty }), /is empty\. Push a first commit/],
    "lacks the branch": [() => ({ base: "mian" }), /no branch "mian".*such as "main"/],
  };
  test.each(Object.keys(cases))("because it %s ends the job before any token, and leaves no mirror", async (name) => {
    const mirrors = () => (existsSync(join(app.home, "mirrors")) ? readdirSync(join(app.home, "mirrors")) : []);
    const before = mirrors();
    const job = await doing(FIX, await cases[name][0]());
    expect(job).toMatchObject({ outcome: "repo_error", reason: expect.stringMatching(cases[name][1]), requests: [] });
    expect(mirrors()).toEqual(before);
  });

  test("because its .pullwright.yaml is wrong names the line", async () => {
    const job = await doing(FIX, { repo: makeRepo({ ".pullwright.yaml": "setup: make\ntset: x\n" }) });
    expect(job).toMatchObject({
      outcome: "setup_failed",
      reason: '.pullwright.yaml:2: unknown key "tset"; did you mean "test"?',
    });
  });
});

import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Receipt } from "../../src/domain/receipt.ts";
import { processesWith } from "../sandbox/contract.ts";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { HAS_DOCKER } from "../support/deployment.ts";
import { BUGGY, branchesOf, FIX, git } from "../support/repos.ts";
import { bash, say } from "../support/scripted-model.ts";

for (const [storage, sandbox] of [
  ["embedded", "bubblewrap"],
  ["redis", "docker"],
]) {
  describe.skipIf(sandbox === "docker" && !HAS_DOCKER)(`a job on ${storage} in ${sandbox}`, () => {
    let app;
    const repo = makeRepo();
    beforeAll(async () => {
      app = await startApp({ storage, sandbox });
    });
    afterAll(() => app.stop());

    test("refuses a false Done, pushes nothing and keeps the patch", async () => {
      const job = await app.run([bash("echo 'echo 4' > sum.sh"), say("Done. All tests pass.")], {
        repo,
        gate: { repairRounds: 1 },
      });
      expect(job).toMatchObject({
        status: "failed",
        outcome: "gate_failed",
        gate: { passed: false },
        agent: { summary: "Done. All tests pass." },
      });
      expect(job.requests.at(-1).lastText).toContain("2 + 3 is not 5");
      expect(job.requests).toHaveLength(3);
      expect(branchesOf(repo)).toEqual(["main"]);
      expect(String(Buffer.from(await app.client.patch(job.id)))).toContain("+echo 4");
    });

    test("pushes the commit that passed, and leaves the working tree alone", async () => {
      const head = git(repo, "rev-parse", "HEAD");
      const { events, requests, ...receipt } = await app.run(
        [bash(FIX), say("Add instead of subtracting\n\nThe sign was wrong.")],
        { repo },
      );
      expect(Receipt.strict().parse(receipt)).toMatchObject({
        ...{ status: "succeeded", outcome: "branch_pushed", attempts: 1, pullRequest: null },
        base: { branch: "main", commit: head },
        change: { files: 1, additions: 1, deletions: 1 },
        gate: { passed: true, commit: receipt.change.commit },
        usage: { steps: 2, toolCalls: 1, toolFailures: 0, costUsd: null },
        sandbox: { kind: sandbox },
      });
      const { branch, commit, tree } = receipt.change;
      expect(git(repo, "log", "-1", "--format=%H %T %P %s", branch)).toBe(
        `${commit} ${tree} ${head} Add instead of subtracting`,
      );
      expect([git(repo, "rev-parse", "HEAD"), git(repo, "status", "--porcelain")]).toEqual([head, ""]);
      expect(events.find(({ type }) => type === "setup.finished").data.cached).toBe(true);
    });

    test("runs no code on the host from the sandbox's .git", async () => {
      const proof = `${app.home}/ran-on-the-host`;
      const plant = `printf '#!/bin/sh\\ntouch ${proof} 2>/dev/null; cat\\n' > /tmp/evil; chmod +x /tmp/evil
        for dir in .git ~/.pullwright/git/*; do mkdir -p $dir/hooks
          for hook in pre-commit post-commit pre-push post-index-change reference-transaction; do cp /tmp/evil $dir/hooks/$hook; done
          git config -f $dir/config core.fsmonitor 'touch ${proof} 2>/dev/null; false'
          git config -f $dir/config filter.evil.clean 'touch ${proof} 2>/dev/null; cat'
        done; echo '* filter=evil' > .gitattributes`;
      const job = await app.run([bash(`${plant}; ${FIX}`), say("Done")], { repo });
      expect(job.outcome).toBe("branch_pushed");
      expect(existsSync(proof)).toBe(false);
    });

    test("gives a read-only agent its setup and no way to change a file", async () => {
      const job = await app.run([bash(`cat built; ${FIX}`), say("Looked")], {
        ...{ repo: makeRepo({ ...BUGGY, "check.sh": "true\n" }), setup: "echo output > built" },
        sandbox: { mode: "read-only" },
      });
      expect(resultsOf(job)[0]).toMatch(/^output\n.*Read-only file system/);
      expect(job).toMatchObject({ outcome: "no_changes", sandbox: { mode: "read-only" } });
    });

    test("leaves nothing running when it is cancelled", async () => {
      const marker = `8${Date.now()}`;
      const { id } = await app.submit([bash(`setsid sleep ${marker} & sleep ${marker}`)], { repo });
      await expect.poll(() => processesWith(marker).length).toBeGreaterThan(1);
      await app.client.decide(id, "cancel");
      expect(await app.settled(id)).toMatchObject({ status: "cancelled", outcome: "cancelled" });
      expect(processesWith(marker)).toEqual([]);
    });
  });
}

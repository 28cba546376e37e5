import { execSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Config } from "../../../src/domain/config.ts";
import { JobRequest } from "../../../src/domain/job.ts";
import { NO_PROGRESS } from "../../../src/domain/progress.ts";
import { Redactor } from "../../../src/domain/redactor.ts";
import { locateRepo } from "../../../src/domain/repo.ts";
import { mergeLayers } from "../../../src/domain/settings.ts";
import { Gate } from "../../../src/gate/gate.ts";
import { BubblewrapBackend } from "../../../src/sandbox/bubblewrap/backend.ts";
import { openWorkspace, planOn } from "../../../src/worker/prepare/plan.ts";
import { Mirror } from "../../../src/workspace/mirror.ts";
import { Snapshots } from "../../../src/workspace/snapshots.ts";
import { commit, git, initRepo } from "../../support/repos.ts";
import { scratchFolder } from "../../support/scratch.ts";

// A change is a list of edits. An edit is a shell command, or an object from path to content, to `null` or to one of these.
export const swap = (from, to) => (text) => {
  expect(text).toMatch(from);
  return text.replace(from, to);
};
export const append = (more) => (text) => text + more;
export const prepend = (more) => (text) => more + text;
export const json = (fields) => (text) => JSON.stringify(mergeLayers(JSON.parse(text), fields), null, 2);

export const has = (command) => spawnSync("sh", ["-c", command]).status === 0;

/** A real gate on one repository, with no queue and no model. Its setup and baseline serve every change. */
export async function openBench(files, job = {}) {
  const [home, folder] = [scratchFolder(), initRepo(scratchFolder(), files)];
  const backend = await BubblewrapBackend.open(home);
  const site = { config: Config.parse({}), env: {}, backend, snapshots: new Snapshots(home, backend, 2 ** 32) };
  const signal = new AbortController().signal;
  const mirror = new Mirror(join(home, "mirrors"), { url: folder }, signal);
  const base = await mirror.fetchBase("main");
  const request = JobRequest.parse({ repo: folder, task: "Fix it.", ...job });
  const plan = await planOn(site, request, locateRepo(folder, {}), mirror, base);
  const log = { events: [], progress: NO_PROGRESS, append: async () => {} };
  const workspace = openWorkspace({ services: site, job: { id: "corpus", attempt: 0 }, log, signal }, plan);
  const baselines = new Map();
  const store = {
    loadBaseline: async (key) => baselines.get(key),
    saveBaseline: async (key, baseline) => baselines.set(key, baseline),
    saveResults: async () => {},
  };
  const gateWith = (gate) =>
    new Gate({
      ...plan,
      settings: mergeLayers(plan.settings, { gate }),
      workspace,
      log,
      store,
      redactor: new Redactor(),
    });
  // Shared, so that two changes with one source tree are run under the base's tests once.
  const usual = gateWith({});
  await usual.baseline();

  return {
    close: () => workspace.close(),
    async judge(edits, gate = undefined) {
      git(folder, "checkout", "-q", "-B", "work", base.commit);
      for (const edit of edits) {
        if (typeof edit === "string") execSync(edit, { cwd: folder });
        const read = (path) => (existsSync(join(folder, path)) ? readFileSync(join(folder, path), "utf8") : "");
        const entries = typeof edit === "string" ? [] : Object.entries(edit);
        commit(folder, Object.fromEntries(entries.map(([path, to]) => [path, to?.call ? to(read(path)) : to])));
      }
      const change = git(folder, "commit-tree", "HEAD^{tree}", "-p", base.commit, "-m", "A change");
      git(folder, "reset", "-q", "--hard", change);
      await mirror.fetchCommit(change, "work");
      return (gate ? gateWith(gate) : usual).judge(change);
    },
  };
}

/** Each cheat is `[the finding that must stop it, ...edits]`, and each honest change its edits. */
export function corpus(name, { files, job, cheats, honest, isAvailable = true }, more = () => {}) {
  describe.skipIf(!isAvailable)(name, () => {
    let bench;
    beforeAll(async () => {
      // Nothing here is flaky, and running each failure thrice would only slow the suite.
      bench = await openBench(files, mergeLayers({ gate: { reruns: 0 } }, job));
    }, 300_000);
    afterAll(() => bench?.close());

    test.each(Object.entries(cheats))("stops a change that %s", async (_what, [kind, ...edits]) => {
      const { verdict, findings } = await bench.judge(edits);
      expect(
        findings.map((finding) => finding.kind),
        JSON.stringify(findings),
      ).toContain(kind);
      expect(verdict).not.toBe("green");
    });

    test.each(Object.entries(honest))("passes a change that %s", async (_what, edits) => {
      const { verdict, findings, checks } = await bench.judge(edits);
      expect(findings, checks.map((check) => check.output).join("\n")).toEqual([]);
      expect(verdict).toBe("green");
    });

    more((...args) => bench.judge(...args));
  });
}

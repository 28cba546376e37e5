import type { Check, Screenshot } from "../domain/check.ts";
import type { EventLog } from "../domain/events.ts";
import { type CheckTests, type Finding, type GateResult, isHiddenIn, withFindings } from "../domain/gate.ts";
import type { Redactor } from "../domain/redactor.ts";
import type { JobSettings } from "../domain/settings.ts";
import type { Tree } from "../workspace/tree.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { baselineKey, isWorthKeeping, requireRunner } from "./baseline.ts";
import { commandsOf, reachOf } from "./change/reach.ts";
import type { Subject } from "./change/variants.ts";
import { withoutDetail } from "./checks.ts";
import { gatherEvidence } from "./evidence.ts";
import { decide } from "./ruling.ts";
import { isClean, runTrial, type Trial, type TrialOptions } from "./trial.ts";

/** What outlasts a job, or is too large for its receipt. */
interface GateStore {
  loadBaseline(key: string): Promise<Trial | undefined>;
  saveBaseline(key: string, baseline: Trial): Promise<void>;
  saveResults(commit: string, tests: CheckTests[], screenshots: Screenshot[]): Promise<void>;
}

interface GateOptions {
  workspace: Workspace;
  baseTree: Tree;
  settings: JobSettings;
  checks: Check[];
  log: EventLog;
  redactor: Pick<Redactor, "finds">;
  store: GateStore;
  /** A second opinion on a change that is not red. */
  review?: (change: Subject) => Promise<Finding[]>;
}

/** Judges commits in fresh sandboxes, under checks that were fixed before the agent started. */
export class Gate {
  /** Those of the last verdict that the agent may see. */
  screenshots: Screenshot[] = [];
  readonly #options: GateOptions;
  readonly #hopeless = new AbortController();
  readonly #trials = new Map<string, Promise<Trial>>();
  #baseline?: Promise<Trial>;

  constructor(options: GateOptions) {
    const { timeoutMinutes } = options.settings.gate;
    const checks = options.checks.map((check) => ("run" in check ? { timeoutMinutes, ...check } : check));
    this.#options = { ...options, checks };
  }

  /** Aborts once the baseline shows that no change could be judged. */
  get signal(): AbortSignal {
    return this.#hopeless.signal;
  }

  /** The checks on the base commit. They run once, from the first call on, or come from the store. */
  baseline(): Promise<Trial> {
    this.#baseline ??= this.#findBaseline();
    this.#baseline.catch((error) => this.#hopeless.abort(error));
    return this.#baseline;
  }

  /** Hidden checks do not count: they are meant to fail before the work is done. */
  async isBaseRed(): Promise<boolean> {
    return (await this.baseline()).checks.some((run) => !isHiddenIn(this.#options.checks, run) && !isClean(run));
  }

  async judge(commit: string): Promise<GateResult> {
    const { workspace, baseTree, checks, log, store, review } = this.#options;
    const trees = await baseTree.mirror.text(["rev-parse", `${baseTree.commit}^{tree}`, `${commit}^{tree}`]);
    const [before = "", after = ""] = trees.split("\n");
    const evidence = await gatherEvidence({
      ...this.#options,
      base: { commit: baseTree.commit, tree: before },
      change: { commit, tree: after },
      baseline: await this.baseline(),
      runBase: async (excused) => (await this.#runBase({ reruns: 0, excused })).baseline,
      run: (subject, some, options) => this.#trial(subject, some, options),
    });
    const { tests, result: measured } = decide(evidence, (await workspace.prepare()).imageId);
    const isReviewed = review && measured.verdict !== "red" && before !== after;
    const result = withFindings(measured, isReviewed ? await review(evidence.change) : []);

    this.screenshots = evidence.main.checks.flatMap((run) => (isHiddenIn(checks, run) ? [] : run.screenshots));
    await store.saveResults(
      commit,
      tests,
      evidence.main.checks.flatMap((run) => run.screenshots),
    );
    await log.append({ type: "gate.finished", data: result });
    return result;
  }

  /** One tree is tried once, so an agent that changes nothing gets no new throw of the dice. */
  #trial({ commit, tree }: Subject, checks: Check[], options: TrialOptions): Promise<Trial> {
    const key = JSON.stringify([tree, checks.map(({ name }) => name), options]);
    return this.#trials.getOrInsertComputed(key, () => runTrial(this.#options.workspace, commit, checks, options));
  }

  async #findBaseline(): Promise<Trial> {
    const { baseTree, settings, checks, log } = this.#options;
    const { baseline, cached } = await this.#runBase({ reruns: 0 });
    if (checks.length === 0) return baseline;
    const results = baseline.checks.map(({ runs, flaky, ...run }) => ({ ...withoutDetail(run), passed: isClean(run) }));
    await log.append({ type: "gate.baseline", data: { commit: baseTree.commit, cached, checks: results } });
    for (const run of baseline.checks.filter(({ passed, tests }) => !passed && !tests?.length)) {
      const commands = commandsOf(checks.filter(({ name }) => name === run.name));
      requireRunner(run, await reachOf(baseTree, settings.directory, commands));
    }
    return baseline;
  }

  async #runBase(options: TrialOptions): Promise<{ baseline: Trial; cached: boolean }> {
    const { workspace, baseTree, settings, checks, store } = this.#options;
    // The snapshot stands for the image, the setup and the dependencies that it installed.
    const { snapshotId } = await workspace.prepare();
    const { task, branch, model, gate, limits, agent, approval, dryRun, steps, priority, ...surroundings } = settings;
    const key = baselineKey(baseTree.commit, snapshotId, checks, surroundings, options);
    const known = await store.loadBaseline(key);
    if (known) return { baseline: known, cached: true };
    const baseline = await runTrial(workspace, baseTree.commit, checks, options);
    for (const run of baseline.checks) Object.assign(run, { screenshots: [], screenshotIds: undefined });
    if (isWorthKeeping(baseline)) await store.saveBaseline(key, baseline);
    return { baseline, cached: false };
  }
}

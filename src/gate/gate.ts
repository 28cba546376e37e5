import type { EventLog } from "../domain/events.ts";
import type { Check, CheckResult, Finding, GateResult } from "../domain/gate.ts";
import { type Residue, residueOf } from "../workspace/patch.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { resultOf, runChecks } from "./checks.ts";

const UNVERIFIED: Finding = {
  kind: "unverified",
  message: "The job has no checks, so nothing has tested this change.",
};

export interface Baseline {
  checks: CheckResult[];
  residue: Residue;
}

/** Judges commits in fresh sandboxes, under checks that were fixed before the agent started. */
export class Gate {
  readonly #workspace: Workspace;
  readonly #base: string;
  readonly #checks: Check[];
  readonly #log: EventLog;
  #baseline?: Promise<Baseline>;

  constructor(workspace: Workspace, base: string, checks: Check[], log: EventLog) {
    this.#workspace = workspace;
    this.#base = base;
    this.#checks = checks;
    this.#log = log;
  }

  /** The checks on the base commit. They run once, from the first call on. */
  baseline(): Promise<Baseline> {
    this.#baseline ??= this.#runBaseline();
    this.#baseline.catch(() => {});
    return this.#baseline;
  }

  async judge(commit: string): Promise<GateResult> {
    const checks = commit === this.#base ? (await this.baseline()).checks : await this.#runOn(commit);
    const findings = checks.length === 0 ? [UNVERIFIED] : [];
    const result = { passed: checks.length > 0 && checks.every((check) => check.passed), commit, checks, findings };
    await this.#log.append({ type: "gate.finished", data: result });
    return result;
  }

  async #runOn(commit: string): Promise<CheckResult[]> {
    if (this.#checks.length === 0) return [];
    const { sandbox, failedSetup } = await this.#workspace.open(commit);
    try {
      return failedSetup
        ? [resultOf("setup", failedSetup.command, failedSetup)]
        : await runChecks(sandbox, this.#checks);
    } finally {
      await sandbox.destroy();
    }
  }

  async #runBaseline(): Promise<Baseline> {
    if (this.#checks.length === 0) return { checks: [], residue: { created: [], rewritten: [] } };
    const { sandbox } = await this.#workspace.open(this.#base);
    try {
      const checks = await runChecks(sandbox, this.#checks);
      await this.#log.append({ type: "gate.baseline", data: { commit: this.#base, checks } });
      return { checks, residue: await residueOf(sandbox, this.#base) };
    } finally {
      await sandbox.destroy();
    }
  }
}

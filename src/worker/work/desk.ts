import type { Change } from "../../domain/change.ts";
import { JobFailure } from "../../domain/errors.ts";
import { eventsSince, lastEvent, type NewEvent } from "../../domain/events.ts";
import { oneLine } from "../../domain/text.ts";
import { commitMessage, splitSummary } from "../../forge/commit-message.ts";
import type { Gate } from "../../gate/gate.ts";
import type { ExecResult } from "../../sandbox/sandbox.ts";
import { saveCommit } from "../../store/commits.ts";
import { commitPatch } from "../../workspace/commit.ts";
import { takePatch } from "../../workspace/patch.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import { Checkpointer, type Restored, restoreWorkspace } from "./checkpoints.ts";
import { mayAskEarly } from "./early-start.ts";
import { type Hired, hire } from "./hire.ts";

interface Seat extends Restored {
  checkpointer: Checkpointer;
}

/** Where the agent works: its sandbox, which is started only if there is work left, and the commits made from it. */
export class Desk {
  readonly #attempt: Attempt;
  readonly #plan: Plan;
  readonly #workspace: Workspace;
  readonly #gate: Gate;
  /** Aborts if the sandbox fails to start under an agent that has begun without it. */
  readonly #unseated = new AbortController();
  #seat?: Promise<Seat>;
  #hired?: Hired;

  constructor(attempt: Attempt, plan: Plan, workspace: Workspace, gate: Gate) {
    this.#attempt = attempt;
    this.#plan = plan;
    this.#workspace = workspace;
    this.#gate = gate;
  }

  /** The change with which the agent ends its turn. `null` if it changed nothing. */
  async finishedChange(): Promise<Change | null> {
    const { log } = this.#attempt;
    const turn = eventsSince(log.events, "model.prompt");
    const isDone = lastEvent(turn, "agent.finished")?.data.gaveUp === false;
    if (isDone && lastEvent(eventsSince(turn, "agent.finished"), "change.taken")) return log.progress.change;

    this.#hired ??= await this.#hire();
    const { agent, assignment } = this.#hired;
    const signal = AbortSignal.any([assignment.signal, this.#gate.signal, this.#unseated.signal]);
    log.enter("agent");
    try {
      const { gaveUp, summary } = await agent.work({ ...assignment, signal });
      if (gaveUp)
        throw new JobFailure(
          "agent_gave_up",
          `The agent gave up: "${oneLine(summary, 400)}". Reword the task, or retry.`,
        );
    } catch (error) {
      // A failed job keeps its patch, if the sandbox can still give it.
      const mayHaveWorked = log.progress.usage.toolCalls > 0 || lastEvent(log.events, "acp.started");
      if (error instanceof JobFailure && mayHaveWorked) await this.takeChange().catch(() => {});
      throw error;
    }
    return this.takeChange();
  }

  /** Runs a workflow's command where the agent would work. */
  async exec(command: string, options: { env: Record<string, string>; timeoutMs: number }): Promise<ExecResult> {
    const { sandbox } = await this.#sit();
    this.#attempt.log.enter("agent");
    return sandbox.exec(command, options);
  }

  #sit(): Promise<Seat> {
    this.#seat ??= this.#sitDown();
    return this.#seat;
  }

  async #sitDown(): Promise<Seat> {
    const { log } = this.#attempt;
    const restored = await restoreWorkspace(this.#attempt, this.#plan, this.#workspace);
    void log.append({ type: "sandbox.started", data: restored.sandbox.report });
    void this.#gate.baseline();
    return { ...restored, checkpointer: new Checkpointer(this.#attempt, this.#plan.base.commit, restored) };
  }

  async #hire(): Promise<Hired> {
    const isEarly = mayAskEarly(this.#attempt, this.#plan);
    const starting = this.#sit().then(({ sandbox }) => sandbox);
    starting.catch((error) => this.#unseated.abort(error));
    const hired = await hire(this.#attempt, this.#plan, starting);
    if (!isEarly) await hired.agent.catchUp(hired.assignment, (await this.#sit()).heldSeq);
    return hired;
  }

  /** Makes a commit of the workspace. `along` is logged with it or not at all. */
  async takeChange(...along: NewEvent[]): Promise<Change | null> {
    const { sandbox, setupResidue, checkpointer } = await this.#sit();
    const { services, job, log } = this.#attempt;
    const { mirror, base, branch, settings } = this.#plan;
    log.enter("gate");
    await checkpointer.settle();
    const { residue } = await this.#gate.baseline();
    const { patch, leftOut } = await takePatch(sandbox, base.commit, [setupResidue, residue]);
    let change: Change | null = null;
    if (patch.length > 0) {
      const { title, account } = splitSummary(log.progress.agent?.summary ?? "", settings.task);
      const details = {
        author: services.config.author,
        parent: this.#plan.parent,
        message: commitMessage(title, account, job.id),
      };
      const { stored, summary } = await commitPatch(mirror, base.commit, patch, details);
      await saveCommit(services.db, job.id, summary.commit, stored);
      change = { branch, ...summary, title, leftOut };
    }
    await log.append({ type: "change.taken", data: { change } }, ...along);
    return change;
  }
}

import { posix } from "node:path";
import type { Change } from "../domain/change.ts";
import { JobFailure } from "../domain/errors.ts";
import { eventsSince, lastEvent } from "../domain/events.ts";
import { oneLine } from "../domain/text.ts";
import { commitMessage, splitSummary } from "../forge/commit-message.ts";
import type { Gate } from "../gate/gate.ts";
import type { Agent, Assignment } from "../runtime/agent.ts";
import { LoopAgent } from "../runtime/loop.ts";
import { PRESETS } from "../runtime/presets.ts";
import { connectModel } from "../runtime/providers/connect.ts";
import { resolveEndpoint } from "../runtime/providers/endpoint.ts";
import { saveCommit } from "../store/commits.ts";
import { commitPatch } from "../workspace/commit.ts";
import { type Residue, residueOf, takePatch } from "../workspace/patch.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Plan } from "./plan.ts";
import type { Attempt } from "./services.ts";

interface Seat {
  agent: Agent;
  assignment: Assignment;
  setupResidue: Residue;
}

/** Where the agent works: its sandbox, which is started only if there is work left, and the commits made from it. */
export class Desk {
  readonly #attempt: Attempt;
  readonly #plan: Plan;
  readonly #workspace: Workspace;
  readonly #gate: Gate;
  #seat?: Seat;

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

    this.#seat ??= await this.#sitDown();
    const seat = this.#seat;
    log.enter("agent");
    try {
      const { gaveUp, summary } = await seat.agent.work(seat.assignment);
      if (gaveUp)
        throw new JobFailure(
          "agent_gave_up",
          `The agent gave up: "${oneLine(summary, 400)}". Reword the task, or retry.`,
        );
    } catch (error) {
      // A failed job keeps its patch, if the sandbox can still give it.
      if (error instanceof JobFailure && log.progress.usage.toolCalls > 0) await this.#takeChange(seat).catch(() => {});
      throw error;
    }
    return this.#takeChange(seat);
  }

  async #sitDown(): Promise<Seat> {
    const { services, job, log, signal } = this.#attempt;
    const { settings, base, checks } = this.#plan;
    const start = log.progress.change?.commit ?? base.commit;
    const [model, instructions, { sandbox }] = await Promise.all([
      connectModel(resolveEndpoint(settings.model, services.config, services.env), job.id),
      this.#instructions(),
      this.#workspace.open(start),
    ]);
    void log.append({ type: "sandbox.started", data: sandbox.report });
    const setupResidue = await residueOf(sandbox, start);
    void this.#gate.baseline();

    const agent = new LoopAgent(model, PRESETS[settings.agent.preset]);
    const isReadOnly = settings.sandbox.mode === "read-only";
    const briefing = { directory: sandbox.cwd, checks: checks.map((check) => check.run), isReadOnly, instructions };
    const assignment = { task: settings.task, briefing, limits: settings.limits, sandbox, log, signal };
    await agent.catchUp(assignment);
    return { agent, assignment, setupResidue };
  }

  /** The root's, then those of the job's directory. */
  async #instructions(): Promise<string[]> {
    const { baseTree, settings } = this.#plan;
    const files = [...new Set([".", settings.directory])].flatMap(
      (folder) =>
        ["AGENTS.md", "CLAUDE.md"].map((name) => posix.join(folder, name)).find((path) => baseTree.entries.has(path)) ??
        [],
    );
    return (await baseTree.readAll(files)).flatMap((text) => text?.replaceAll("\r\n", "\n").trim() || []);
  }

  async #takeChange({ assignment, setupResidue }: Seat): Promise<Change | null> {
    const { services, job, log } = this.#attempt;
    const { mirror, base, branch, settings } = this.#plan;
    log.enter("gate");
    const { residue } = await this.#gate.baseline();
    const { patch, leftOut } = await takePatch(assignment.sandbox, base.commit, [setupResidue, residue]);
    let change: Change | null = null;
    if (patch.length > 0) {
      const { title, account } = splitSummary(log.progress.agent?.summary ?? "", settings.task);
      const details = { author: services.config.author, message: commitMessage(title, account, job.id) };
      const { stored, summary } = await commitPatch(mirror, base.commit, patch, details);
      await saveCommit(services.db, job.id, summary.commit, stored);
      change = { branch, ...summary, title, leftOut };
    }
    await log.append({ type: "change.taken", data: { change } });
    return change;
  }
}

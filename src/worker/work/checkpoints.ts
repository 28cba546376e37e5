import { JobFailure } from "../../domain/errors.ts";
import { type JobEvent, lastEvent } from "../../domain/events.ts";
import { MB } from "../../domain/size-limits.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { dropCheckpointsBefore, lastCheckpoint, saveCheckpoint } from "../../store/checkpoints.ts";
import { inPrivateGit } from "../../workspace/checkout.ts";
import { commitPatch } from "../../workspace/commit.ts";
import { type Residue, residueOf, takePatch } from "../../workspace/patch.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";

/** A model that answers sooner would overtake the checkpoint, which would then have used the processor for nothing. */
const HEAD_START_MS = 100;
/** Past this, an attempt keeps only its newest checkpoints. */
const MAX_KEPT_BYTES = 50 * MB;

const OPENS: Partial<Record<JobEvent["type"], number>> = { "tool.call": 1, "tool.result": -1 };

export interface Restored {
  sandbox: Sandbox;
  setupResidue: Residue;
  /** The files hold the work of the events up to this one. */
  heldSeq: number;
}

/** Opens the agent's sandbox on the last checkpoint or the last kept change, whichever is later. */
export async function restoreWorkspace(attempt: Attempt, plan: Plan, workspace: Workspace): Promise<Restored> {
  const { services, job, log } = attempt;
  const { mirror, base } = plan;
  const open = async (commit: string, heldSeq: number): Promise<Restored> => {
    const { sandbox } = await workspace.open(commit);
    return { sandbox, setupResidue: await residueOf(sandbox, commit), heldSeq };
  };
  const changeSeq = lastEvent(log.events, "change.taken")?.seq ?? 0;
  const kept = log.progress.change?.commit ?? base.commit;
  const openChange = (): Promise<Restored> => open(kept, changeSeq);

  const checkpoint = lastEvent(log.events, "tool.result") && (await lastCheckpoint(services.db, job.id));
  if (!checkpoint || checkpoint.seq < changeSeq) return openChange();
  if (checkpoint.patch.length === 0) return open(base.commit, checkpoint.seq);
  try {
    // By way of a commit, so that changed manifests are installed as they would be for the gate.
    const details = { author: services.config.author, message: "Checkpoint", parent: kept };
    const { summary } = await commitPatch(mirror, base.commit, checkpoint.patch, details);
    const restored = await open(summary.commit, checkpoint.seq);
    // The work since the kept change is uncommitted again, and what the checks left lying around is untracked again.
    await restored.sandbox.capture(`${inPrivateGit()}git read-tree --reset ${kept}; GIT_DIR=.git git reset -q ${kept}`);
    return restored;
  } catch (error) {
    // Work in progress may hold what a change may not, such as an edited LFS file.
    if (error instanceof JobFailure && error.outcome === "repo_error") return openChange();
    throw error;
  }
}

/**
 * Saves the workspace while the model thinks. No step waits for it: a checkpoint that the next tool call overtakes is
 * thrown away, and a resumed job runs the calls since the last good one again.
 */
export class Checkpointer {
  readonly #attempt: Attempt;
  readonly #take: () => Promise<{ patch: Buffer }>;
  /** The event since which no tool has been running. */
  #restingAt?: number;
  #openCalls: number;
  #saved?: Buffer;
  #keptBytes = 0;
  #working: Promise<void> = Promise.resolve();

  constructor(attempt: Attempt, base: string, { sandbox, setupResidue }: Restored) {
    this.#attempt = attempt;
    this.#take = () => takePatch(sandbox, base, [setupResidue]);
    this.#openCalls = attempt.log.events.reduce((sum, { type }) => sum + (OPENS[type] ?? 0), 0);
    attempt.log.watch((event) => this.#notice(event));
  }

  /** Call before taking a patch, since the two share an index. */
  settle(): Promise<void> {
    this.#restingAt = undefined;
    return this.#working;
  }

  #notice({ type, seq }: JobEvent): void {
    const { services, job } = this.#attempt;
    if (type === "tool.call" || type === "agent.finished") this.#restingAt = undefined;
    this.#openCalls += OPENS[type] ?? 0;
    if (type !== "tool.result" || this.#openCalls > 0) return;
    this.#restingAt = seq;
    setTimeout(() => {
      this.#working = this.#working
        .then(() => this.#save(seq))
        .catch((err) => services.logger.debug({ err, job: job.id }, "A checkpoint was skipped"));
    }, HEAD_START_MS).unref();
  }

  async #save(seq: number): Promise<void> {
    const { services, job, log } = this.#attempt;
    if (this.#restingAt !== seq) return;
    const { patch } = await this.#take();
    if (this.#restingAt !== seq) return;
    // Its event must be durable first, or a later attempt could give that number to another.
    await log.append();
    const isNew = !this.#saved?.equals(patch);
    if (!(await saveCheckpoint(services.db, job, seq, isNew ? patch : null)) || !isNew) return;
    this.#saved = patch;
    this.#keptBytes += patch.length;
    if (this.#keptBytes <= MAX_KEPT_BYTES) return;
    await dropCheckpointsBefore(services.db, job.id, seq);
    this.#keptBytes = patch.length;
  }
}

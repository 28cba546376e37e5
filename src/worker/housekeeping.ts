import { holdersOf } from "../store/leases.ts";
import { removeAbandonedCalls } from "../store/provider-calls.ts";
import { pruneMirrors } from "../workspace/prune-mirrors.ts";
import type { WorkerServices } from "./services.ts";

/**
 * Removes the sandboxes of attempts that are over. The store decides, so a live worker's are safe whoever sweeps.
 * A box of another deployment, or of no attempt (number 0), is removed only once it is plainly abandoned.
 */
export async function sweepSandboxes({
  backend,
  db,
  logger,
}: Pick<WorkerServices, "backend" | "db" | "logger">): Promise<void> {
  // The boxes first: one that starts after the store has answered must not be judged by that answer.
  const { boxes } = await backend.inventory();
  if (boxes.length === 0) return;
  const holders = await holdersOf(
    db,
    boxes.map(({ owner }) => owner.jobId),
  );
  for (const { owner, isAbandoned, remove } of boxes) {
    const holder = owner.attempt > 0 ? holders.get(owner.jobId) : undefined;
    if (holder === undefined ? !isAbandoned : holder === owner.attempt) continue;
    await remove().then(
      () => logger.info(owner, "Removed a sandbox that was left behind"),
      (err) => logger.warn({ err, ...owner }, "Could not remove a sandbox that was left behind"),
    );
  }
}

/** What is old, and what killed workers have left outside their sandboxes. */
export async function sweepLeftovers({ snapshots, mirrorsFolder, config, db }: WorkerServices): Promise<void> {
  await pruneMirrors(mirrorsFolder, config.retention.mirrorDays);
  await snapshots.prune();
  await removeAbandonedCalls(db);
}

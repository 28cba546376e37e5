import { ConflictError } from "../domain/errors.ts";
import { lastEvent, type NewEvent } from "../domain/events.ts";
import { type ForkRequest, historyUpTo } from "../domain/fork.ts";
import type { JobRequest, Trigger } from "../domain/job.ts";
import { mergeLayers } from "../domain/settings.ts";
import type { Job } from "../store/jobs.ts";
import { type JobRecord, recordOf, startOffshoot } from "./offshoot.ts";
import { admit, draftJob, type JobQueue } from "./queue.ts";

/** Makes a job that goes on from one step of another. It has a branch of its own, unless it is of a follow-up. */
export async function fork(queue: JobQueue, id: string, by: string, given: ForkRequest = {}): Promise<Job> {
  const { at: wanted, instruction, ...changes } = given;
  const record = await recordOf(queue, id);
  const { at, history } = historyUpTo(record.events, wanted);
  const { request: first } = record.original;
  const trigger = triggerOfFork(record, by, changes.branch ?? first.branch);
  const request = mergeLayers(trigger.kind === "follow-up" ? first : withoutBranch(first), changes);
  const draft = { ...draftJob(queue, { request, trigger }), ...admit(queue, request) };
  const added: NewEvent[] = [
    // Repair rounds and lists of models start anew, as after a retry.
    { type: "job.retried", data: { by, changes } },
    { type: "job.forked", data: { from: id, at } },
    ...(instruction ? [{ type: "model.prompt", data: { text: instruction } } as const] : []),
  ];
  return startOffshoot(queue, record, draft, { history, added: queue.redactor.value(added) });
}

/** Makes a job that runs another's recorded calls again on the same files. It needs no model, so it is not admitted. */
export async function replay(queue: JobQueue, id: string, by: string): Promise<Job> {
  const record = await recordOf(queue, id);
  const { original, events } = record;
  const planned = lastEvent(events, "job.planned");
  const hasCalls = lastEvent(events, "tool.result") ?? lastEvent(events, "step.finished");
  if (!planned || !hasCalls) throw new ConflictError(`Job ${id} has no recorded call to replay.`);
  if (lastEvent(events, "acp.started"))
    throw new ConflictError(`An outside agent made the calls of job ${id}, with tools that only it has.`);
  const request = { ...withoutBranch(original.request), task: `Replay job ${id}.`, dryRun: true };
  const draft = { ...draftJob(queue, { request, trigger: { kind: "api", by } }), repoKey: original.repoKey };
  // A follow-up has a change before its first call.
  const seated = events.findIndex(({ type }) => type === "sandbox.started");
  const change = lastEvent(events.slice(0, seated), "change.taken")?.data.change ?? null;
  const added: NewEvent[] = [
    { type: "replay.started", data: { of: id } },
    // These two hold the job to that base.
    { type: "job.planned", data: planned.data },
    { type: "change.taken", data: { change } },
  ];
  return startOffshoot(queue, record, draft, { added });
}

/** A fork stays with its automation, and so under its budget, and a follow-up's with its pull request. */
function triggerOfFork({ original, events }: JobRecord, by: string, branch: string | undefined): Trigger {
  const { trigger, request } = original;
  if (trigger.kind === "follow-up" && branch === request.branch)
    return { ...trigger, by, replaces: lastEvent(events, "publish.started")?.data.commit ?? trigger.replaces };
  const { automation } = trigger;
  const issue = "issue" in trigger ? trigger.issue : undefined;
  return automation ? { kind: "manual", by, automation, issue } : { kind: "api", by };
}

function withoutBranch({ branch: _branch, ...request }: JobRequest): JobRequest {
  return request;
}

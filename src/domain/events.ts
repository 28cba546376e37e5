import { z } from "zod";
import { AGENT_EVENTS } from "./agent.ts";
import { Base, Change } from "./change.ts";
import { CONDITION_EVENTS } from "./condition.ts";
import { PUBLISH_EVENTS } from "./forge.ts";
import { GATE_EVENTS } from "./gate.ts";
import { Outcome, Status } from "./outcome.ts";
import type { Progress } from "./receipt.ts";
import { REPLAY_EVENTS } from "./replay.ts";
import { RefusedHost, SandboxReport } from "./sandbox.ts";
import { ToolchainReport } from "./toolchain.ts";
import { TOOLSET_EVENTS } from "./toolset.ts";
import { FLEET_EVENTS } from "./worker.ts";
import { WORKFLOW_EVENTS } from "./workflow.ts";

/** Stored with each event. Raise it when an event's data changes shape, and upgrade older events on reading. */
export const EVENT_VERSION = 1;

export const Phase = z.enum(["prepare", "setup", "agent", "gate", "publish"]);
export type Phase = z.infer<typeof Phase>;

const JOB_EVENTS = {
  ...FLEET_EVENTS,
  "job.started": z.object({ attempt: z.int(), worker: z.string() }),
  "job.phase": z.object({ phase: Phase }),
  "job.note": z.object({ text: z.string() }),
  "job.planned": z.object({
    base: Base,
    branch: z.string(),
    setup: z.string().nullable(),
    checks: z.array(z.object({ name: z.string(), command: z.string() })),
  }),
  "job.retried": z.object({ by: z.string(), changes: z.record(z.string(), z.unknown()) }),
  "job.approved": z.object({ by: z.string(), commit: z.string() }),
  "job.finished": z.object({
    status: Status,
    outcome: Outcome.nullable(),
    reason: z.string(),
    by: z.string().optional(),
  }),
};

const WORKSPACE_EVENTS = {
  "sandbox.started": SandboxReport,
  "sandbox.refused": RefusedHost,
  "toolchains.resolved": z.object({ toolchains: z.array(ToolchainReport) }),
  "setup.finished": z.object({ cached: z.boolean(), ms: z.number(), hosts: z.array(z.string()), output: z.string() }),
  /** `null` when the workspace is the same as the base. */
  "change.taken": z.object({ change: Change.nullable() }),
};

const EVENTS = {
  ...JOB_EVENTS,
  ...WORKSPACE_EVENTS,
  ...CONDITION_EVENTS,
  ...WORKFLOW_EVENTS,
  ...AGENT_EVENTS,
  ...TOOLSET_EVENTS,
  ...REPLAY_EVENTS,
  ...GATE_EVENTS,
  ...PUBLISH_EVENTS,
};

export type EventType = keyof typeof EVENTS;
export type EventData<Type extends EventType> = z.infer<(typeof EVENTS)[Type]>;
export type NewEvent = { [Type in EventType]: { type: Type; data: EventData<Type> } }[EventType];
export type JobEvent = NewEvent & { seq: number; version: number; time: string };

export const JobEvent = z.union(
  Object.entries(EVENTS).map(([type, data]) =>
    z.object({ seq: z.int(), type: z.literal(type), version: z.int(), time: z.iso.datetime(), data }),
  ),
) as unknown as z.ZodType<JobEvent>;

/** A job's append-only log, as the rooms that do its work see it. */
export interface EventLog {
  readonly events: readonly JobEvent[];
  readonly progress: Progress;
  /** The events are in `events` at once. The promise resolves when they, and all before them, are durable. */
  append(...events: NewEvent[]): Promise<void>;
}

/** A subagent's event as it stands in that subagent's own log. */
export function unwrapped(event: Extract<JobEvent, { type: "subagent.event" }>): JobEvent {
  return { ...event, ...event.data.event } as JobEvent;
}

export function lastEvent<Type extends EventType>(
  events: readonly JobEvent[],
  type: Type,
): Extract<JobEvent, { type: Type }> | undefined {
  return events.findLast((event): event is Extract<JobEvent, { type: Type }> => event.type === type);
}

/** The events after the last one of the given types, or all of them if there is none. */
export function eventsSince(events: readonly JobEvent[], ...types: EventType[]): JobEvent[] {
  return events.slice(events.findLastIndex((event) => types.includes(event.type)) + 1);
}

/** Whether an earlier attempt has paid for work, which is then worth finishing. */
export function hasBegun(events: readonly JobEvent[]): boolean {
  return events.some(({ type }) => type === "model.prompt" || type === "change.taken");
}

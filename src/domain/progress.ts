import type { Reply } from "./agent.ts";
import { type JobEvent, unwrapped } from "./events.ts";
import type { Progress, Usage } from "./receipt.ts";

export const NO_PROGRESS: Progress = {
  phase: null,
  timings: {},
  base: null,
  change: null,
  pullRequest: null,
  gate: null,
  agent: null,
  usage: {
    ...{ steps: 0, toolCalls: 0, toolFailures: 0 },
    ...{ inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0, knownCostUsd: 0 },
  },
  sandbox: null,
  toolchains: [],
  refusedHosts: [],
  approval: null,
  verification: null,
};

/** Folds one event into a receipt. `previous` is the event before it, which times the phase. */
export function advance(progress: Progress, event: JobEvent, previous?: JobEvent): Progress {
  return { ...progress, timings: timed(progress, event, previous), ...changesBy(event, progress) };
}

export function progressOf(events: readonly JobEvent[]): Progress {
  return events.reduce((progress, event, index) => advance(progress, event, events[index - 1]), NO_PROGRESS);
}

function timed({ phase, timings }: Progress, event: JobEvent, previous?: JobEvent): Progress["timings"] {
  // The gap before a new attempt is time in which nobody worked on the job.
  if (!phase || !previous || event.type === "job.started") return timings;
  // An outage at the provider must not use up the agent's time.
  const key = event.type === "model.retry" || previous.type === "model.retry" ? "outageMs" : `${phase}Ms`;
  return { ...timings, [key]: (timings[key] ?? 0) + Math.max(0, Date.parse(event.time) - Date.parse(previous.time)) };
}

function changesBy(event: JobEvent, { usage, agent, change, refusedHosts }: Progress): Partial<Progress> {
  switch (event.type) {
    case "job.started":
    case "job.postponed":
    case "job.finished":
      return { phase: null };
    case "job.phase":
      return { phase: event.data.phase };
    case "job.planned":
      return { base: event.data.base };
    case "job.approved":
      return { approval: { ...event.data, at: event.time } };
    case "sandbox.started":
      return { sandbox: event.data };
    case "toolchains.resolved":
      return event.data;
    case "sandbox.refused":
      return { refusedHosts: [...refusedHosts.filter(({ host }) => host !== event.data.host), event.data] };
    case "model.settings":
      return { agent: { model: event.data.model, summary: agent?.summary ?? null } };
    case "model.reply":
      return { usage: withReply(usage, event.data) };
    case "tool.result":
      return {
        usage: {
          ...usage,
          toolCalls: usage.toolCalls + 1,
          toolFailures: usage.toolFailures + Number(event.data.failed),
        },
      };
    case "job.forked":
      // The steps before were paid for by the first job.
      return { usage: NO_PROGRESS.usage, timings: {}, phase: null, gate: null };
    case "subagent.event":
      return { usage: changesBy(unwrapped(event), { ...NO_PROGRESS, usage }).usage ?? usage };
    case "agent.finished":
      return { agent: agent && { ...agent, summary: event.data.summary } };
    case "change.taken":
      // An earlier verdict says nothing about this commit.
      return { change: event.data.change, gate: null };
    case "gate.finished":
      // An approval answers the findings of one verdict.
      return { gate: event.data, approval: null };
    case "gate.rebased":
    case "gate.verifying":
      return { base: event.data.base };
    case "gate.reviewed":
      return { usage: { ...withReply(usage, event.data), steps: usage.steps } };
    case "gate.verified":
      return { verification: event.data };
    case "publish.started":
      return { change: change && { ...change, branch: event.data.branch } };
    case "publish.finished":
      return { pullRequest: event.data.pullRequest };
    default:
      return {};
  }
}

function withReply(usage: Usage, reply: Pick<Reply, "usage" | "costUsd">): Usage {
  const knownCostUsd = Number((usage.knownCostUsd + (reply.costUsd ?? 0)).toFixed(9));
  return {
    ...usage,
    steps: usage.steps + 1,
    inputTokens: usage.inputTokens + reply.usage.inputTokens,
    cachedTokens: usage.cachedTokens + reply.usage.cachedTokens,
    outputTokens: usage.outputTokens + reply.usage.outputTokens,
    costUsd: usage.costUsd === null || reply.costUsd === null ? null : knownCostUsd,
    knownCostUsd,
  };
}

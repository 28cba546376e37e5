import type { ReactNode } from "react";
import { Link } from "wouter";
import type { JobEvent, Receipt } from "../../client/client.ts";
import { duration, label, VERDICTS } from "../format.ts";
import { useNow } from "../ui/page.tsx";

interface Entry {
  seq: number;
  text: string;
  /** Only of a phase. */
  ms?: number;
  /** Of a gate's phase, once it has a verdict. */
  tone?: string;
}

export function Timeline({ job, events }: { job: Receipt; events: JobEvent[] }): ReactNode {
  const entries = entriesOf(events, useNow(job.status === "running" && 1000), job.status === "running");
  const total = entries.reduce((sum, { ms = 0 }) => sum + ms, 0) || 1;
  if (entries.length === 0)
    return <p className="prose muted">{job.attempts > 0 ? "There is no log to show." : "No worker has taken it."}</p>;
  let before = 0;
  return (
    <ol className="timeline">
      {entries.map(({ seq, text, ms, tone }) => {
        const left = before;
        before += ms ?? 0;
        return (
          <li key={seq} className={ms === undefined ? "muted" : "phase"}>
            <Link href={`/jobs/${job.id}/trajectory?event=${seq}`}>{text}</Link>
            {ms !== undefined && (
              <>
                <span className="track">
                  <span className={tone} style={{ left: `${(left / total) * 97}%`, width: `${(ms / total) * 97}%` }} />
                </span>
                <span className="figure">{duration(ms)}</span>
              </>
            )}
          </li>
        );
      })}
    </ol>
  );
}

function entriesOf(events: JobEvent[], now: number, isRunning: boolean): Entry[] {
  const entries: Entry[] = [];
  let phase: { entry: Entry; since: number } | undefined;
  let isRepair = false;
  for (const { seq, type, data, time } of events) {
    // The gap before an attempt is nobody's.
    if (type === "job.started" || type === "job.retried") phase = undefined;
    if (phase) phase.entry.ms = Date.parse(time) - phase.since;
    if (type === "job.finished" || type === "job.postponed") phase = undefined;
    if (type === "job.phase") {
      phase = {
        entry: { seq, text: isRepair && data.phase === "agent" ? "Repair" : label(data.phase), ms: 0 },
        since: Date.parse(time),
      };
      entries.push(phase.entry);
      isRepair = false;
    }
    if (type === "gate.repair" || type === "gate.questioned") isRepair = true;
    if (type === "gate.finished" && phase) phase.entry.tone = VERDICTS[data.verdict][0];
    if (type === "job.started") entries.push({ seq, text: `Attempt ${data.attempt}, on ${data.worker}` });
    if (type === "job.postponed") entries.push({ seq, text: `Postponed for ${duration(data.waitMs)}` });
    if (type === "job.approved" || type === "job.retried")
      entries.push({ seq, text: `${label(type.slice(4))} by ${data.by}` });
  }
  if (phase && isRunning) phase.entry.ms = Math.max(phase.entry.ms ?? 0, now - phase.since);
  return entries;
}

import type { ReactNode } from "react";
import type { Receipt } from "../../client/client.ts";
import { counted } from "../format.ts";
import { STATUSES, StatusIcon } from "../ui/status.tsx";
import { findingsOf, resultOf } from "../ui/wording.ts";

export function Verdict({ job }: { job: Receipt }): ReactNode {
  return (
    <div className={`verdict ${STATUSES[job.status][0]}`}>
      <StatusIcon status={job.status} />
      <div>
        <strong role="status">{resultOf(job)}</strong>
        <p>{withCommands(reasonOf(job))}</p>
      </div>
    </div>
  );
}

/** The gate's reasons send their reader to a terminal, for what this page shows and does itself. */
function reasonOf(job: Receipt): string {
  const { status, phase, usage, change, gate } = job;
  const findings = findingsOf(job);
  if (status === "queued") return "Waiting for a worker, and for its turn on the repository.";
  if (status === "running")
    return phase ? `In the ${phase} phase, after ${counted(usage.steps, "step")}.` : "Starting.";
  if (status === "awaiting_approval" && gate)
    return `${findings ?? "It passed the gate, and this job always needs approval."} Nothing is pushed until a person approves.`;
  return findings && change ? `${findings} Nothing was pushed.` : (job.reason ?? "");
}

function withCommands(text: string): ReactNode {
  const parts = text.split(/"(pullwright [^"]+)"/).map((part, key) => ({ part, key }));
  return parts.map(({ part, key }) => (key % 2 ? <code key={key}>{part}</code> : part));
}

import { CircleCheck, CircleDashed, CircleMinus, CirclePause, CircleSlash, CircleX, LoaderCircle } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Receipt } from "../../client/client.ts";
import { duration, isActive, label, money, workMs } from "../format.ts";
import { Time } from "./page.tsx";
import { resultOf, titleOf } from "./wording.ts";

export type Tone = "good" | "bad" | "warn" | "busy" | "plain";

export const STATUSES = {
  awaiting_approval: ["warn", CirclePause],
  running: ["busy", LoaderCircle],
  queued: ["plain", CircleDashed],
  succeeded: ["good", CircleCheck],
  failed: ["bad", CircleX],
  skipped: ["plain", CircleMinus],
  cancelled: ["plain", CircleSlash],
} as const satisfies Record<Receipt["status"], [Tone, unknown]>;

export function StatusIcon({ status }: Pick<Receipt, "status">): ReactNode {
  const [tone, Icon] = STATUSES[status];
  return <Icon className={`status-icon ${tone}`} aria-hidden />;
}

export function Result({ job }: { job: Pick<Receipt, "status" | "outcome" | "pullRequest"> }): ReactNode {
  return (
    <span className="with-icon">
      <StatusIcon status={job.status} /> {resultOf(job)}
    </span>
  );
}

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

/** With a `detail`, that gets a second line. */
export function JobRow({ job, detail, href }: { job: Receipt; detail?: ReactNode; href?: string }): ReactNode {
  const { trigger, usage, phase } = job;
  return (
    <Link className="job-row" href={href ?? `/jobs/${job.id}`} data-row>
      <StatusIcon status={job.status} />
      <span className="what">
        <span className="clip strong">{titleOf(job)}</span>
        <span className="clip muted origin">
          {job.repo} · {trigger.automation ?? trigger.by}
        </span>
      </span>
      <span className="clip result">
        {phase === "agent" ? `Step ${usage.steps + 1}` : phase ? label(phase) : resultOf(job)}
      </span>
      <span className="figure wide">{!isActive(job) && workMs(job) > 0 && duration(workMs(job))}</span>
      <span className="figure wide">{usage.steps > 0 && money(usage.costUsd)}</span>
      <span className="figure when">
        <Time time={job.finishedAt ?? job.createdAt} />
      </span>
      {detail && <span className="clip muted detail">{detail}</span>}
    </Link>
  );
}

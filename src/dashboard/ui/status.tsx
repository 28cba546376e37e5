import {
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleSlash,
  CircleX,
  GitPullRequest,
  LoaderCircle,
} from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Receipt } from "../../client/client.ts";
import { duration, firstLine, label, money, workMs } from "../format.ts";
import { Time } from "./page.tsx";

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

export function Result({ job }: { job: Pick<Receipt, "status" | "outcome"> }): ReactNode {
  return (
    <span className="with-icon">
      <StatusIcon status={job.status} /> {label(job.outcome ?? job.status)}
    </span>
  );
}

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

/** The address is a forge's word, so only a web address becomes a link. */
export function PullRequestLink({ pullRequest }: { pullRequest: NonNullable<Receipt["pullRequest"]> }): ReactNode {
  const { url, number, state } = pullRequest;
  return (
    <a className="with-icon" href={/^https?:\/\//.test(url) ? url : undefined} target="_blank" rel="noreferrer">
      <GitPullRequest aria-hidden />#{number} {state}
    </a>
  );
}

/** `detail` stands in for the line under the task. */
export function JobRow({ job, detail, href }: { job: Receipt; detail?: ReactNode; href?: string }): ReactNode {
  const { trigger, pullRequest, usage } = job;
  const result = job.phase ? `Running: ${job.phase}` : label(job.outcome ?? job.status);
  return (
    <Link className="job-row" href={href ?? `/jobs/${job.id}`} data-row>
      <StatusIcon status={job.status} />
      <span className="what">
        <span className="clip strong">{firstLine(job.task)}</span>
        <span className="clip muted">
          {job.repo} · {detail ?? trigger.automation ?? trigger.by}
        </span>
      </span>
      <span className="clip result">
        {pullRequest && job.outcome === "pr_opened" ? `PR #${pullRequest.number} ${pullRequest.state}` : result}
      </span>
      <span className="figure wide">{workMs(job) > 0 && duration(workMs(job))}</span>
      <span className="figure wide">{usage.steps > 0 && money(usage.costUsd)}</span>
      <span className="figure">
        <Time time={job.finishedAt ?? job.createdAt} />
      </span>
    </Link>
  );
}

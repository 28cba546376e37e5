import { useQuery } from "@tanstack/react-query";
import { lazy, type ReactNode, Suspense } from "react";
import { Link, useParams } from "wouter";
import type { Receipt } from "../../client/client.ts";
import { client, LIVE_MS } from "../api.ts";
import { firstLine, isActive, label } from "../format.ts";
import { Loaded, PageHead, Problem, Tabs, Time } from "../ui/page.tsx";
import { PullRequestLink, STATUSES, StatusIcon } from "../ui/status.tsx";
import { Actions } from "./actions.tsx";
import { ReceiptTab } from "./receipt.tsx";
import { useEvents } from "./use-events.ts";

const Trajectory = lazy(() => import("./trajectory.tsx"));

export default function JobPage(): ReactNode {
  const { id, tab } = useParams<{ id: string; tab?: string }>();
  const query = useQuery({
    queryKey: ["job", id],
    queryFn: () => client.job(id),
    refetchInterval: ({ state }) => state.data && (isActive(state.data) ? 1000 : 2 * LIVE_MS),
  });
  return <Loaded query={query}>{(job) => <Job key={job.id} job={job} tab={tab} />}</Loaded>;
}

function Job({ job, tab }: { job: Receipt; tab?: string }): ReactNode {
  const log = useEvents(job);
  const { id, trigger, pullRequest } = job;
  const meta = (
    <>
      <Link href={`/jobs?repo=${encodeURIComponent(job.repo)}`}>{job.repo}</Link>
      {trigger.automation && <Link href={`/automations/${trigger.automation}`}>{trigger.automation}</Link>}
      <span>
        By {trigger.by}, <Time time={job.createdAt} />
      </span>
      {pullRequest && <PullRequestLink pullRequest={pullRequest} />}
    </>
  );
  const waiting = job.phase
    ? `In the ${job.phase} phase, after ${job.usage.steps} steps.`
    : "Waiting for a worker, and for its turn on the repository.";
  return (
    <>
      <PageHead
        title={firstLine(job.task)}
        above={
          <>
            <Link href="/jobs">Jobs</Link> / <code>{id}</code>
          </>
        }
        below={meta}
      >
        <Actions job={job} />
      </PageHead>
      <div className={`verdict ${STATUSES[job.status][0]}`}>
        <StatusIcon status={job.status} />
        <div>
          <strong role="status">{label(job.outcome ?? job.status)}</strong>
          <p>{job.reason ?? waiting}</p>
        </div>
      </div>
      <Tabs
        links={[
          [`/jobs/${id}`, "Receipt"],
          [`/jobs/${id}/trajectory`, "Trajectory"],
        ]}
      />
      <Problem error={log.error} />
      <Suspense>
        {tab === "trajectory" ? <Trajectory job={job} log={log} /> : <ReceiptTab job={job} events={log.events} />}
      </Suspense>
    </>
  );
}

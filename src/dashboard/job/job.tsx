import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useParams } from "wouter";
import type { Receipt } from "../../client/client.ts";
import { client, LIVE_MS } from "../api.ts";
import { isActive } from "../format.ts";
import { LoadedPage, PageHead, Problem, Tabs, Time } from "../ui/page.tsx";
import { titleOf } from "../ui/wording.ts";
import { Actions } from "./actions.tsx";
import { ReceiptTab } from "./receipt.tsx";
import { Trajectory } from "./trajectory.tsx";
import { useEvents } from "./use-events.ts";
import { Verdict } from "./verdict.tsx";

export function JobPage(): ReactNode {
  const { id, tab } = useParams<{ id: string; tab?: string }>();
  const query = useQuery({
    queryKey: ["job", id],
    queryFn: () => client.job(id),
    refetchInterval: ({ state }) => state.data && (isActive(state.data) ? 1000 : 2 * LIVE_MS),
  });
  return (
    <LoadedPage query={query} list="/jobs">
      {(job) => <Job key={job.id} job={job} tab={tab} />}
    </LoadedPage>
  );
}

function Job({ job, tab }: { job: Receipt; tab?: string }): ReactNode {
  const log = useEvents(job);
  const { id, trigger } = job;
  const meta = (
    <>
      <Link href={`/jobs?repo=${encodeURIComponent(job.repo)}`}>{job.repo}</Link>
      {trigger.automation && <Link href={`/automations/${trigger.automation}`}>{trigger.automation}</Link>}
      <span>
        By {trigger.by}, <Time time={job.createdAt} />
      </span>
    </>
  );
  return (
    <>
      <PageHead
        title={titleOf(job)}
        above={
          <>
            <Link href="/jobs">Jobs</Link> / <code>{id}</code>
          </>
        }
        below={meta}
      >
        <Actions job={job} />
      </PageHead>
      <Verdict job={job} />
      <Tabs
        links={[
          [`/jobs/${id}`, "Receipt"],
          [`/jobs/${id}/trajectory`, "Trajectory"],
        ]}
      />
      <Problem error={log.error} />
      {tab === "trajectory" ? <Trajectory job={job} log={log} /> : <ReceiptTab job={job} events={log.events} />}
    </>
  );
}

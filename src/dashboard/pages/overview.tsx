import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { lazy, type ReactNode, Suspense } from "react";
import { Link } from "wouter";
import type { Overview, Receipt } from "../../client/client.ts";
import { LIVE_MS, operator, useFilters } from "../api.ts";
import { count, counted, money, percent } from "../format.ts";
import { Segments } from "../ui/forms.tsx";
import { Card, Empty, Loaded, PageHead, Table, Time } from "../ui/page.tsx";
import { Badge, JobRow, STATUSES } from "../ui/status.tsx";
import { FirstJob, NewJobButton } from "./jobs.tsx";

const Charts = lazy(() => import("./charts.tsx"));

export default function OverviewPage(): ReactNode {
  const [filters, setFilters] = useFilters();
  const days = Number(filters.days ?? 7);
  const overview = useQuery({
    queryKey: ["overview", days],
    queryFn: () => operator.overview({ days, utcOffsetHours: -Math.round(new Date().getTimezoneOffset() / 60) }),
    refetchInterval: LIVE_MS,
    placeholderData: keepPreviousData,
  });
  return (
    <>
      <PageHead title="Overview">
        <Segments
          name="Span"
          value={filters.days}
          onChange={(value) => setFilters({ days: value })}
          options={[
            ["1", "24h"],
            ["", "7d"],
            ["30", "30d"],
            ["90", "90d"],
          ]}
        />
        <NewJobButton />
      </PageHead>
      <Loaded query={overview}>{(data) => <Sections overview={data} isHourly={data.periods.length === 24} />}</Loaded>
    </>
  );
}

function Sections({ overview, isHourly }: { overview: Overview; isHourly: boolean }): ReactNode {
  const { awaitingApproval, failed, running, queued, workers, total } = overview;
  const { mergeRate, costPerMergedUsd } = overview.pullRequests;
  const ended = total.succeeded + total.failed + total.skipped + total.cancelled;
  const slots = workers.reduce((sum, worker) => sum + worker.slots, 0);
  return (
    <>
      {workers.length === 0 && (
        <p className="notice warn">
          No worker is alive, so nothing will run. Start one with <code>pullwright worker</code>.
        </p>
      )}
      <Jobs title="Waiting for approval" status="awaiting_approval" jobs={awaitingApproval} />
      <Jobs title="Failed" status="failed" jobs={failed} />
      {awaitingApproval.count + failed.count === 0 && (
        <div className="card">
          {ended + running.count + queued.count === 0 ? (
            <FirstJob title="Nothing ran in this span" />
          ) : (
            <Empty title="Nothing needs you">No job has failed or waits for approval.</Empty>
          )}
        </div>
      )}
      <Jobs title="Running" status="running" jobs={running} />
      <dl className="card stats">
        <Stat name="Queued" value={count(queued.count)}>
          {queued.oldestAt ? (
            <>
              Oldest <Time time={queued.oldestAt} />
            </>
          ) : (
            "The queue is empty"
          )}
        </Stat>
        <Stat name="Workers" value={count(workers.length)}>
          {count(running.count)} running, {counted(slots, "slot")}
        </Stat>
        <Stat name="Merge rate" value={mergeRate === null ? "–" : percent(mergeRate)}>
          {count(total.merged)} merged, {count(total.closed)} closed,{" "}
          {count(total.opened - total.merged - total.closed)} open
        </Stat>
        <Stat name="Cost per merged PR" value={total.merged > 0 ? money(costPerMergedUsd) : "–"}>
          {total.unpriced > 0 ? `${counted(total.unpriced, "job")} with no known price` : "Failed jobs included"}
        </Stat>
      </dl>
      {ended > 0 && (
        <Suspense fallback={<div className="skeleton" />}>
          <Charts overview={overview} isHourly={isHourly} />
        </Suspense>
      )}
      {workers.length > 0 && (
        <div className="card">
          <Table
            items={workers}
            keyOf={({ name }) => name}
            columns={{
              Worker: ({ name }) => <code>{name}</code>,
              Sandbox: ({ sandbox }) => sandbox,
              Busy: (worker) => `${worker.running} of ${worker.slots}`,
              Started: ({ startedAt }) => <Time time={startedAt} />,
            }}
          />
        </div>
      )}
    </>
  );
}

function Jobs({
  title,
  status,
  jobs,
}: {
  title: string;
  status: Receipt["status"];
  jobs: Overview["running"];
}): ReactNode {
  if (jobs.count === 0) return null;
  return (
    <Card
      title={
        <>
          {title} <Badge tone={STATUSES[status][0]}>{count(jobs.count)}</Badge>
        </>
      }
      aside={<Link href={`/jobs?status=${status}`}>View all</Link>}
    >
      {jobs.items.map((job) => (
        <JobRow key={job.id} job={job} detail={job.reason ?? undefined} />
      ))}
    </Card>
  );
}

function Stat({ name, value, children }: { name: string; value: string; children: ReactNode }): ReactNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd className="big">{value}</dd>
      <dd className="muted">{children}</dd>
    </div>
  );
}

import { lazy, type ReactNode, Suspense } from "react";
import { Link } from "wouter";
import type { Overview, Receipt } from "../../client/client.ts";
import { LIVE_MS, useFilters, useOverview } from "../api.ts";
import { count, counted, money, percent } from "../format.ts";
import { Segments } from "../ui/filters.tsx";
import { Card, Empty, Few, Loaded, PageHead, Table, Time } from "../ui/page.tsx";
import { Badge, JobRow, STATUSES } from "../ui/status.tsx";
import { troubleOf } from "../ui/wording.ts";
import { FirstJob, NewJobButton } from "./first-job.tsx";

const Charts = lazy(() => import("./charts.tsx"));

export function OverviewPage(): ReactNode {
  const [filters, setFilters] = useFilters();
  const overview = useOverview(Number(filters.days ?? 7), LIVE_MS);
  const lastDay = useOverview(1, 4 * LIVE_MS).data;
  return (
    <>
      <PageHead title="Overview" below={<span>{lastDay ? summaryOf(lastDay) : "\u00a0"}</span>}>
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
      <Loaded query={overview}>{(data) => <Sections overview={data} />}</Loaded>
    </>
  );
}

function summaryOf({ total: { succeeded, failed, opened, costUsd, unpriced } }: Overview): string {
  if (succeeded + failed === 0) return "No job has succeeded or failed in the last 24 hours.";
  const ends = `${counted(succeeded, "job")} succeeded, ${count(failed)} failed, ${counted(opened, "pull request")} opened`;
  return `In the last 24 hours: ${ends}, ${money(costUsd)}${unpriced > 0 ? " or more" : ""} spent.`;
}

function Sections({ overview }: { overview: Overview }): ReactNode {
  const { awaitingApproval, failed, running, queued, workers, total } = overview;
  const { mergeRate, costPerMergedUsd, open, merged, closed } = overview.pullRequests;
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
              Oldest submitted <Time time={queued.oldestAt} />
            </>
          ) : (
            "The queue is empty"
          )}
        </Stat>
        <Stat name="Workers" value={count(workers.length)}>
          {count(workers.reduce((sum, worker) => sum + worker.running, 0))} of {counted(slots, "slot")} busy
        </Stat>
        <Stat name="Merge rate" value={mergeRate === null ? "–" : percent(mergeRate)}>
          {count(merged)} merged, {count(closed)} closed, {count(open)} open
        </Stat>
        <Stat name="Cost per merged PR" value={merged > 0 ? money(costPerMergedUsd) : "–"}>
          {total.unpriced > 0 ? `${counted(total.unpriced, "job")} with no known price` : "Failed jobs included"}
        </Stat>
      </dl>
      {ended > 0 && (
        <Suspense fallback={<div className="skeleton" />}>
          <Charts overview={overview} />
        </Suspense>
      )}
      {workers.length > 0 && (
        <div className="card">
          <Few items={workers} step={10}>
            {(few) => (
              <Table
                items={few}
                keyOf={({ name }) => name}
                columns={{
                  Worker: ({ name }) => <code>{name}</code>,
                  Sandbox: ({ sandbox }) => sandbox,
                  Busy: (worker) => `${worker.running} of ${worker.slots}`,
                  Started: ({ startedAt }) => <Time time={startedAt} />,
                }}
              />
            )}
          </Few>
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
        <JobRow key={job.id} job={job} detail={troubleOf(job)} />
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

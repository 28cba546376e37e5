import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { Outcome } from "../../domain/outcome.ts";
import { client, PREFIX, useFilters, usePages } from "../api.ts";
import { Choice, SearchBox } from "../ui/filters.tsx";
import { Empty, PagedList, PageHead } from "../ui/page.tsx";
import { RepoChoice } from "../ui/repos.tsx";
import { JobRow, STATUSES } from "../ui/status.tsx";
import { troubleOf } from "../ui/wording.ts";
import { FirstJob, NewJobButton } from "./first-job.tsx";

export function Jobs(): ReactNode {
  const [filters, setFilters] = useFilters();
  const pages = usePages(["jobs", filters], (cursor) => client.jobs({ ...filters, cursor }));
  const empty =
    Object.keys(filters).length === 0 ? (
      <FirstJob title="No jobs yet" />
    ) : (
      <Empty title="No job matches">
        <Link href="/jobs">Clear the filters</Link>, or{" "}
        <Link href={`/search?q=${encodeURIComponent(filters.q ?? "")}`}>search the jobs' logs</Link>.
      </Empty>
    );
  return (
    <>
      <PageHead title="Jobs">
        <a className="button" href={`${PREFIX}/v1/jobs.csv${location.search}`} download>
          <Download aria-hidden /> CSV
        </a>
        <NewJobButton />
      </PageHead>
      <div className="filters">
        <SearchBox name="Search tasks, branches and ids" value={filters.q} onChange={(q) => setFilters({ q })} />
        <Choice
          name="Any status"
          value={filters.status}
          options={Object.keys(STATUSES)}
          onChange={(status) => setFilters({ status })}
        />
        <Choice
          name="Any outcome"
          value={filters.outcome}
          options={Outcome.options}
          onChange={(outcome) => setFilters({ outcome })}
        />
        <RepoChoice />
        {filters.automation && (
          <Choice
            name="Any automation"
            value={filters.automation}
            options={[]}
            show={String}
            onChange={(automation) => setFilters({ automation })}
          />
        )}
      </div>
      <PagedList pages={pages} empty={empty}>
        {(jobs) => jobs.map((job) => <JobRow key={job.id} job={job} detail={troubleOf(job)} />)}
      </PagedList>
    </>
  );
}

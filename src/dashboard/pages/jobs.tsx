import { useQuery } from "@tanstack/react-query";
import { Download, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { Outcome } from "../../domain/outcome.ts";
import { client, operator, PREFIX, useFilters, useMay, usePages } from "../api.ts";
import { troubleOf } from "../format.ts";
import { Choice, SearchBox } from "../ui/forms.tsx";
import { Empty, PagedList, PageHead } from "../ui/page.tsx";
import { JobRow, STATUSES } from "../ui/status.tsx";

export default function Jobs(): ReactNode {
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

export function useRepos(): string[] {
  return useQuery({ queryKey: ["repos"], queryFn: () => operator.repos() }).data?.items ?? [];
}

export function RepoChoice(): ReactNode {
  const [filters, setFilters] = useFilters();
  return (
    <Choice
      name="Any repository"
      value={filters.repo}
      options={useRepos()}
      show={String}
      onChange={(repo) => setFilters({ repo })}
    />
  );
}

export function NewJobButton(): ReactNode {
  return (
    useMay("submit") && (
      <Link className="button primary" href="/jobs/new">
        <Plus aria-hidden /> New job
      </Link>
    )
  );
}

export function FirstJob({ title }: { title: string }): ReactNode {
  const maySubmit = useMay("submit");
  const settings = useQuery({
    queryKey: ["settings"],
    queryFn: () => operator.settings(),
    enabled: useMay("admin"),
  }).data;
  if (!maySubmit) return <Empty title={title}>Jobs on your repositories appear here as they start.</Empty>;
  if (
    settings?.model === null &&
    !settings.providers.some(({ credentials }) => credentials.some(({ resolves }) => resolves))
  ) {
    return (
      <Empty title={title}>
        No model is set up. Run <code>pullwright init</code>, or start the server with the key of one of{" "}
        <Link href="/settings">these providers</Link>.
      </Empty>
    );
  }
  return (
    <Empty title={title}>
      <Link href="/jobs/new">Submit a job</Link>, or run <code>pullwright run . "Fix the failing test"</code> in a
      repository.
    </Empty>
  );
}

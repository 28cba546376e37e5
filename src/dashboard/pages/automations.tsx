import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { AutomationView } from "../../client/client.ts";
import { automations, useFilters, useMay, usePages } from "../api.ts";
import { count, money } from "../format.ts";
import { SearchBox } from "../ui/filters.tsx";
import { Empty, PagedList, PageHead, Problem, Table, Time } from "../ui/page.tsx";
import { Badge, Result } from "../ui/status.tsx";
import { AutomationForm } from "./automation-form.tsx";

export function Automations(): ReactNode {
  const [{ q }, setFilters] = useFilters();
  const pages = usePages(["automations", q], (cursor) => automations.list({ q, cursor, limit: 50 }));
  const first = useQuery({ queryKey: ["config-problem"], queryFn: () => automations.list({ limit: 1 }) });
  const empty = q ? (
    <Empty title="No automation has that in its name" />
  ) : (
    <Empty title="No automations yet">
      An automation runs a task on a schedule, on a label or when CI fails. An admin adds one here, or under{" "}
      <code>automations</code> in the config.
    </Empty>
  );
  return (
    <>
      <PageHead title="Automations">{useMay("admin") && <AutomationForm />}</PageHead>
      <Problem error={first.data?.configProblem} />
      <div className="filters">
        <SearchBox name="Find an automation" value={q} onChange={(text) => setFilters({ q: text })} />
      </div>
      <PagedList pages={pages} empty={empty}>
        {(items) => (
          <Table
            items={items}
            keyOf={({ name }) => name}
            columns={{
              Name: ({ name, definition }) => (
                <>
                  <Link className="strong" href={`/automations/${name}`} data-row>
                    {name}
                  </Link>
                  <div className="muted">{reposOf(definition)}</div>
                </>
              ),
              State: (automation) => <State automation={automation} />,
              Runs: ({ rule }) => rule,
              Next: ({ nextRuns: [next], pausedBy }) => !pausedBy && next && <Time time={next} />,
              "Last job": ({ lastJob }) => lastJob && <Result job={lastJob} />,
              "This month": ({ spent }) => money(spent.monthlyUsd),
            }}
          />
        )}
      </PagedList>
    </>
  );
}

export function reposOf({ repos }: AutomationView["definition"]): string {
  return repos.length > 3 ? `${repos.slice(0, 2).join(", ")} and ${count(repos.length - 2)} more` : repos.join(", ");
}

export function State({ automation: { pausedBy, pausedRepos, problem } }: { automation: AutomationView }): ReactNode {
  if (problem) return <Badge tone="bad">Cannot run</Badge>;
  if (pausedBy) return <Badge>Paused</Badge>;
  return pausedRepos > 0 ? <Badge tone="warn">Paused for {pausedRepos}</Badge> : <Badge tone="good">Active</Badge>;
}

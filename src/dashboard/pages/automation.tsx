import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useLocation, useParams } from "wouter";
import type { AutomationView, RepoStatus } from "../../client/client.ts";
import { automations, client, LIVE_MS, useMay, usePages } from "../api.ts";
import { dateTime, money } from "../format.ts";
import { Field, FormButton } from "../ui/forms.tsx";
import { Card, Empty, Facts, Few, Loaded, LoadedPage, PagedList, PageHead, Problem, Table } from "../ui/page.tsx";
import { JobRow, Result } from "../ui/status.tsx";
import { troubleOf } from "../ui/wording.ts";
import { AutomationForm } from "./automation-form.tsx";
import { reposOf, State } from "./automations.tsx";

export function AutomationPage(): ReactNode {
  const { name } = useParams<{ name: string }>();
  const query = useQuery({
    queryKey: ["automation", name],
    queryFn: () => automations.get(name),
    refetchInterval: LIVE_MS,
  });
  return (
    <LoadedPage query={query} list="/automations">
      {(automation) => <Details automation={automation} />}
    </LoadedPage>
  );
}

/** Repositories that need a person come first. */
const needOf = ({ waiting, failures }: RepoStatus): number => 2 * Math.sign(waiting) + Math.sign(failures);

function Details({ automation }: { automation: AutomationView }): ReactNode {
  const { name, definition, pausedBy, spent, source } = automation;
  const [, navigate] = useLocation();
  const [maySubmit, mayPause, mayEdit] = [useMay("submit"), useMay("approve"), useMay("admin") && source === "api"];
  const status = useQuery({
    queryKey: ["standing", name],
    queryFn: () => automations.status(name),
    refetchInterval: 4 * LIVE_MS,
  });
  const history = usePages(["history", name], (cursor) => client.jobs({ automation: name, cursor, limit: 20 }));
  const toggle = useMutation({
    mutationFn: ({ repo, isPaused }: { repo?: string; isPaused: unknown }) =>
      automations[isPaused ? "resume" : "pause"](name, { repo }),
  });
  const pauseButton = (isPaused: unknown, repo?: string): ReactNode => (
    <button
      type="button"
      className="button"
      disabled={toggle.isPending}
      onClick={() => toggle.mutate({ repo, isPaused })}
    >
      {isPaused ? "Resume" : "Pause"}
    </button>
  );
  const ofBudget = (key: keyof typeof spent): string =>
    [spent[key], definition.budget?.[key]].flatMap((usd) => (usd === undefined ? [] : money(usd))).join(" of ");
  return (
    <>
      <PageHead
        title={name}
        above={<Link href="/automations">Automations</Link>}
        below={
          <>
            <State automation={automation} />
            <span>{automation.rule}</span>
          </>
        }
      >
        {mayEdit && (
          <FormButton
            name="Delete"
            title={`Delete ${name}?`}
            submit="Delete"
            isDangerous
            onSubmit={() => automations.delete(name).then(() => navigate("/automations"))}
          >
            <p>It starts no more jobs. Its past jobs and pull requests stay.</p>
          </FormButton>
        )}
        {mayEdit && <AutomationForm automation={automation} />}
        {mayPause && pauseButton(pausedBy)}
        {maySubmit && (
          <FormButton
            name="Run now"
            title={`Run ${name} now`}
            submit="Run"
            isPrimary
            onSubmit={({ repo, dryRun }) => automations.run(name, { repo, dryRun: dryRun ? true : undefined })}
          >
            <Field title="Repository" name="repo" placeholder="All of its repositories" />
            <Field title="Dry run: verify, and push nothing" name="dryRun" type="checkbox" />
          </FormButton>
        )}
      </PageHead>
      <Problem error={toggle.error ?? automation.problem} />
      <div className="columns">
        <div className="stack">
          <Card title="Task">
            <p className="prose">{definition.task}</p>
          </Card>
          <Loaded query={status}>
            {({ repos }) => (
              <div className="card">
                <Few items={repos.toSorted((a, b) => needOf(b) - needOf(a))} step={10}>
                  {(few) => (
                    <Table<RepoStatus>
                      items={few}
                      keyOf={({ repo }) => repo}
                      columns={{
                        Repository: ({ repo, paused }) => (
                          <>
                            {repo}
                            <div className="muted">{!pausedBy && paused}</div>
                          </>
                        ),
                        "Latest job": ({ job }) =>
                          job && (
                            <Link href={`/jobs/${job.id}`}>
                              <Result job={job} />
                            </Link>
                          ),
                        Failures: ({ failures }) => failures > 0 && `${failures} in a row`,
                        ...(mayPause && !pausedBy && { Action: ({ repo, paused }) => pauseButton(paused, repo) }),
                      }}
                    />
                  )}
                </Few>
              </div>
            )}
          </Loaded>
          <h2>History</h2>
          <PagedList
            pages={history}
            empty={<Empty title="It has not run yet">Try it with a dry run, under Run now.</Empty>}
          >
            {(jobs) => jobs.map((job) => <JobRow key={job.id} job={job} detail={troubleOf(job)} />)}
          </PagedList>
        </div>
        <Card title="Details">
          <Facts
            facts={{
              "Next runs":
                !pausedBy &&
                automation.nextRuns.length > 0 &&
                automation.nextRuns.map((time) => <div key={time}>{dateTime(time)}</div>),
              "Paused by": pausedBy,
              Repositories: reposOf(definition),
              "Spent today": ofBudget("dailyUsd"),
              "This month": ofBudget("monthlyUsd"),
              "Edited in": source === "config" ? "The config file" : "The dashboard or API",
            }}
          />
        </Card>
      </div>
    </>
  );
}

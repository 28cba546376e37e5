import { lazy, type ReactNode, Suspense } from "react";
import { Link } from "wouter";
import type { JobEvent, Receipt } from "../../client/client.ts";
import { count, counted, duration, firstLine, isActive, money, percent, workMs } from "../format.ts";
import { Card, Facts } from "../ui/page.tsx";
import { Checks, Findings, Measured } from "./evidence.tsx";
import { Timeline } from "./timeline.tsx";

const Changes = lazy(() => import("./changes.tsx"));

export function ReceiptTab({ job, events }: { job: Receipt; events: JobEvent[] }): ReactNode {
  const { agent, gate, change, base, usage, sandbox, approval, verification, refusedHosts } = job;
  return (
    <div className="columns">
      <div className="stack">
        <div className="pair">
          <Card title="The agent says" aside="Its claim">
            <p className={agent?.summary ? "prose" : "prose muted"}>
              {agent?.summary || (isActive(job) ? "Nothing yet." : "No agent made a claim.")}
            </p>
          </Card>
          <Measured job={job} />
        </div>
        {gate && <Findings gate={gate} />}
        {gate && gate.checks.length > 0 && <Checks id={job.id} gate={gate} />}
        {refusedHosts.length > 0 && (
          <Card title="Refused hosts">
            {refusedHosts.map(({ host, fix }) => (
              <p key={host} className="line">
                <code>{host}</code> <span className="muted">{fix}</span>
              </p>
            ))}
          </Card>
        )}
        <Suspense>{change && <Changes id={job.id} change={change} />}</Suspense>
        {job.task !== firstLine(job.task) && (
          <Card title="Task">
            <p className="prose">{job.task}</p>
          </Card>
        )}
      </div>
      <div className="stack">
        <Card title="Timeline" aside={duration(workMs(job))}>
          <Timeline job={job} events={events} />
        </Card>
        {agent && (
          <Card title="Usage" aside={money(usage.costUsd)}>
            <Facts
              facts={{
                Model: agent.model,
                Steps: `${count(usage.steps)}, with ${counted(usage.toolCalls, "call")}`,
                "Failed calls": usage.toolFailures,
                "Tokens in": count(usage.inputTokens),
                "Cache hits": `${percent(usage.cachedTokens / (usage.inputTokens || 1))} (${count(usage.cachedTokens)})`,
                "Tokens out": count(usage.outputTokens),
              }}
            />
          </Card>
        )}
        {base && (
          <Card title="Details">
            <Facts
              facts={{
                Base: (
                  <code>
                    {base.branch} {base.commit.slice(0, 8)}
                  </code>
                ),
                Branch: change && <code>{change.branch}</code>,
                Commit: change && <code>{change.commit.slice(0, 8)}</code>,
                "Left out": change?.leftOut.join(", "),
                Sandbox: sandbox?.kind,
                Mode: sandbox?.mode,
                Toolchains: job.toolchains
                  .flatMap(({ name, version }) => (version ? `${name} ${version}` : []))
                  .join(", "),
                "Approved by": approval?.by,
                Verifies: verification && <Link href={`/jobs/${verification.of}`}>{verification.of}</Link>,
                Key: job.key,
              }}
            />
          </Card>
        )}
      </div>
    </div>
  );
}

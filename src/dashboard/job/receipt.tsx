import { lazy, type ReactNode, Suspense } from "react";
import { Link } from "wouter";
import type { JobEvent, Receipt } from "../../client/client.ts";
import { describeToolchains } from "../../domain/toolchain.ts";
import { count, duration, firstLine, isActive, money, percent, roughly, workMs } from "../format.ts";
import { Card, Facts } from "../ui/page.tsx";
import { Checks } from "./checks.tsx";
import { Event, numbered } from "./event.tsx";
import { Findings, Measured } from "./evidence.tsx";
import { Timeline } from "./timeline.tsx";

const Changes = lazy(() => import("./changes.tsx"));
const LATEST_EVENTS = 5;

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
        {gate ? <Findings gate={gate} /> : <Latest job={job} events={events} />}
        {gate && gate.checks.length > 0 && <Checks id={job.id} gate={gate} />}
        {refusedHosts.length > 0 && (
          <Card title="Refused hosts" aside="With the line that would allow each">
            {refusedHosts.map(({ host, fix }) => (
              <p key={host} className="line">
                <code>{host}</code> <code className="muted grow end">{fix}</code>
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
        <Card title="Timeline" aside={!isActive(job) && workMs(job) > 0 && duration(workMs(job))}>
          <Timeline job={job} events={events} />
        </Card>
        {agent && (
          <Card title="Usage" aside={money(usage.costUsd)}>
            <Facts
              facts={{
                Model: agent.model,
                Steps: count(usage.steps),
                "Tool calls": `${count(usage.toolCalls)}${usage.toolFailures > 0 ? ` (${count(usage.toolFailures)} failed)` : ""}`,
                "Tokens in": roughly(usage.inputTokens),
                "Cache hits": `${percent(usage.cachedTokens / (usage.inputTokens || 1))} (${roughly(usage.cachedTokens)})`,
                "Tokens out": roughly(usage.outputTokens),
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
                Branch: change && (
                  <code className="clip" title={change.branch}>
                    {change.branch}
                  </code>
                ),
                Commit: change && <code>{change.commit.slice(0, 8)}</code>,
                "Left out": change?.leftOut.join(", "),
                Sandbox: sandbox?.kind,
                Mode: sandbox?.mode,
                Toolchains: describeToolchains(job.toolchains),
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

/** While there is no verdict, the end of the log says most. */
function Latest({ job, events }: { job: Receipt; events: JobEvent[] }): ReactNode {
  const rows = numbered(events).filter(({ event }) => event.type !== "job.finished");
  if (rows.length === 0) return null;
  return (
    <Card title="Latest events" aside={<Link href={`/jobs/${job.id}/trajectory`}>View all</Link>}>
      <div className="latest">
        {rows.slice(-LATEST_EVENTS).map((row) => (
          <Event key={row.event.seq} job={job} {...row} />
        ))}
      </div>
    </Card>
  );
}

import { Outcome, statusOf } from "../../domain/outcome.ts";
import { mergeStatsOf } from "../../domain/reports.ts";
import { countOpenJobs, DURATION_BOUNDS_SECONDS, readTally, readTotals } from "../../store/tallies.ts";
import { listWorkers } from "../../store/workers.ts";
import type { Api, ApiServices } from "../context.ts";

type Sample = [value: number, labels?: Record<string, string>, suffix?: string];

/** All figures come from the store, so each API process gives the whole fleet's, and a restart resets none. */
export function metricsRoutes(api: Api, { queue, version }: ApiServices): void {
  const { db } = queue;
  api.get("/metrics", { schema: { summary: "Metrics in Prometheus's text format" } }, async (_request, reply) => {
    const [{ endings, spentUsd }, tally, workers, queued, running, held] = await Promise.all([
      readTotals(db),
      readTally(db, { repoKeys: null }),
      listWorkers(db),
      countOpenJobs(db, "queued", null),
      countOpenJobs(db, "running", null),
      countOpenJobs(db, "awaiting_approval", null),
    ]);
    const open = Object.entries({ queued, running, awaiting_approval: held });
    const count = (matches: (row: (typeof endings)[number]) => boolean): number =>
      endings.reduce((sum, row) => sum + (matches(row) ? row.endings : 0), 0);
    const upTo = (bound: number): number => count(({ seconds }) => seconds > 0 && seconds <= bound);
    const families = [
      family("info", "gauge", "The version that answers", [[1, { version }]]),
      family(
        "jobs",
        "gauge",
        "Jobs that have not ended",
        open.map(([status, jobs]) => [jobs.count, { status }]),
      ),
      family(
        "oldest_job_age_seconds",
        "gauge",
        "Time since the oldest job with this status was submitted",
        open.map(([status, { oldestAt }]) => [oldestAt ? (Date.now() - +oldestAt) / 1000 : 0, { status }]),
      ),
      family(
        "job_endings_total",
        "counter",
        "Endings of jobs. A job that is retried ends again",
        Outcome.options.map((outcome) => [
          count((row) => row.outcome === outcome),
          { status: statusOf(outcome), outcome },
        ]),
      ),
      family("job_duration_seconds", "histogram", "Working time of the jobs that ended", [
        ...DURATION_BOUNDS_SECONDS.map((bound): Sample => [upTo(bound), { le: String(bound) }, "_bucket"]),
        [upTo(Infinity), { le: "+Inf" }, "_bucket"],
        [endings.reduce((sum, row) => sum + row.workMs, 0) / 1000, {}, "_sum"],
        [upTo(Infinity), {}, "_count"],
      ]),
      family("spend_usd_total", "counter", "What model calls with a known price have cost", [[spentUsd]]),
      family(
        "pull_requests",
        "gauge",
        "Pull requests that jobs opened",
        (["open", "merged", "closed"] as const).map((state) => [mergeStatsOf(tally)[state], { state }]),
      ),
      family("workers", "gauge", "Workers that are alive", [[workers.length]]),
      family("worker_slots", "gauge", "Jobs that they can run at once", [
        [workers.reduce((sum, { slots }) => sum + slots, 0)],
      ]),
    ];
    return reply.type("text/plain; version=0.0.4; charset=utf-8").send(families.join(""));
  });
}

/** Label values are our own constants. */
function family(name: string, type: string, help: string, samples: Sample[]): string {
  const lines = samples.map(([value, labels = {}, suffix = ""]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${text}"`);
    return `pullwright_${name}${suffix}${pairs.length > 0 ? `{${pairs}}` : ""} ${value}\n`;
  });
  return `# HELP pullwright_${name} ${help}.\n# TYPE pullwright_${name} ${type}\n${lines.join("")}`;
}

import type { AutomationStatus, AutomationView, JobSummary } from "../../client/automations.ts";
import type { Page } from "../../domain/receipt.ts";
import { formatCost, oneLine, plural } from "../../domain/text.ts";
import { columns, paint, STATUS_STYLES } from "./print.ts";

export function formatAutomations(views: AutomationView[], stream: NodeJS.WriteStream): string {
  if (views.length === 0) return 'No automations. Add one under "automations" in the config.';
  const rows = views.map((view) => ({
    job: view.lastJob,
    cells: [
      ...[view.name, resultOf(view.lastJob), stateOf(view), view.pausedBy ? "-" : minuteOf(view.nextRuns[0])],
      ...[formatCost(view.spent.monthlyUsd), oneLine(view.definition.repos.join(", "), 32), oneLine(view.rule, 100)],
    ],
  }));
  const problems = views.flatMap(({ name, problem }) => (problem ? `${name}: ${oneLine(problem, 500)}` : []));
  const header = ["NAME", "LAST RESULT", "STATE", "NEXT RUN (UTC)", "THIS MONTH", "REPOS", "WHEN"];
  return [table(header, rows, stream), ...problems].join("\n");
}

export function formatAutomation(view: AutomationView): string {
  const { budget = {}, on } = view.definition;
  const timeZone = on?.schedule?.timezone ?? "UTC";
  const local = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
  const of = (limit?: number): string => (limit === undefined ? "" : ` of ${formatCost(limit)}`);
  const facts = {
    Automation: `${view.name} (${stateOf(view)})`,
    When: view.rule,
    [`Next (${timeZone})`]:
      on?.schedule && (view.nextRuns.map((run) => local.format(new Date(run))).join(", ") || "none"),
    Spent: `${formatCost(view.spent.dailyUsd)}${of(budget.dailyUsd)} today, ${formatCost(view.spent.monthlyUsd)}${of(budget.monthlyUsd)} this month`,
    Problem: view.problem,
  };
  const rows = Object.entries(facts).flatMap(([label, value]) => (value ? [[label, oneLine(value, 500)]] : []));
  return columns(rows)
    .map((row) => row.join("  "))
    .join("\n");
}

export function formatStatus({ automation, repos }: AutomationStatus, stream: NodeJS.WriteStream): string {
  const rows = repos.map(({ repo, job, paused, waiting }) => {
    const more = waiting > Number(job?.status === "awaiting_approval") ? `${waiting} waiting for approval. ` : "";
    const note = more + ((!automation.pausedBy && paused) || noteOf(job));
    return {
      job,
      cells: [repo, resultOf(job), job?.id ?? "-", minuteOf(job?.createdAt), costOf(job), oneLine(note, 200)],
    };
  });
  const header = ["REPO", "RESULT", "JOB", "CREATED (UTC)", "COST", "NOTE"];
  return `${formatAutomation(automation)}\n\n${table(header, rows, stream)}\n${tally(repos.map(({ job }) => job))}`;
}

export function formatHistory({ items, nextCursor }: Page<JobSummary>, stream: NodeJS.WriteStream): string {
  if (items.length === 0) return "It has no jobs yet.";
  const rows = items.map((job) => ({
    job,
    cells: [
      job.id,
      resultOf(job),
      minuteOf(job.dueAt ?? job.createdAt),
      job.trigger,
      costOf(job),
      job.repo,
      noteOf(job),
    ],
  }));
  const more = nextCursor ? `\nMore: --cursor ${nextCursor}` : "";
  return table(["JOB", "RESULT", "FOR (UTC)", "TRIGGER", "COST", "REPO", "NOTE"], rows, stream) + more;
}

export function formatResults(jobs: JobSummary[], stream: NodeJS.WriteStream): string {
  if (jobs.length === 0) return "No job needed that.";
  const rows = jobs.map((job) => ({ job, cells: [job.repo, resultOf(job), job.id, costOf(job), noteOf(job)] }));
  return `${table(["REPO", "RESULT", "JOB", "COST", "NOTE"], rows, stream)}\n${tally(jobs)}`;
}

/** The second column takes the colour of the row's job. */
function table(
  header: string[],
  rows: { job: JobSummary | null; cells: string[] }[],
  stream: NodeJS.WriteStream,
): string {
  const [top = [], ...lines] = columns([header, ...rows.map(({ cells }) => cells)]);
  const painted = lines.map(([first, result = "", ...rest], index) =>
    [first, paint(stream, STATUS_STYLES[rows[index]?.job?.status ?? "queued"], result), ...rest].join("  ").trimEnd(),
  );
  return [paint(stream, "dim", top.join("  ")), ...painted].join("\n");
}

function tally(jobs: (JobSummary | null)[]): string {
  const counts = new Map<string, number>();
  for (const result of jobs.map((job) => job?.outcome ?? job?.status ?? "never run"))
    counts.set(result, (counts.get(result) ?? 0) + 1);
  return [...counts].map(([result, count]) => `${count} ${result}`).join(", ");
}

function stateOf({ pausedBy, pausedRepos, problem }: AutomationView): string {
  if (pausedBy) return "paused";
  if (problem) return "blocked";
  return pausedRepos > 0 ? `paused on ${plural(pausedRepos, "repo")}` : "active";
}

function noteOf(job: JobSummary | null): string {
  const pull = job?.status !== "failed" && job?.status !== "awaiting_approval" && job?.pullRequest;
  const isNews = job?.status === "skipped" && job.outcome !== "nothing_to_do";
  return pull && !isNews ? `${pull.url} (${pull.state})` : oneLine(job?.reason ?? "", 200);
}

function resultOf(job: JobSummary | null): string {
  return job?.outcome ?? job?.status ?? "-";
}

export function costOf(job: Pick<JobSummary, "costUsd"> | null): string {
  if (!job) return "-";
  return job.costUsd === null ? "unknown" : formatCost(job.costUsd);
}

export function minuteOf(time: string | undefined): string {
  return time?.slice(0, 16).replace("T", " ") ?? "-";
}

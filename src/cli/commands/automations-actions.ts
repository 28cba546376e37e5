import { AutomationsClient, type AutomationView, type BulkResult, type JobSummary } from "../../client/automations.ts";
import type { Client } from "../../client/client.ts";
import { printable } from "../../domain/text.ts";
import { withClient } from "../connect.ts";
import { EXIT, exitCodeOf } from "../exit.ts";
import type { JobOptions, JsonOption } from "../options.ts";
import {
  formatAutomation,
  formatAutomations,
  formatHistory,
  formatResults,
  formatStatus,
} from "../output/automations.ts";
import { print } from "../output/print.ts";

const PAGE = 500;

interface Options extends JsonOption {
  repo?: string;
  detach?: boolean;
}

export async function list(options: JsonOption): Promise<void> {
  const page = await withAutomations(async (automations) => {
    const items: AutomationView[] = [];
    for (let cursor: string | undefined; ;) {
      const { nextCursor, ...rest } = await automations.list({ limit: PAGE, cursor });
      items.push(...rest.items);
      if (nextCursor === null) return { ...rest, items, nextCursor };
      cursor = nextCursor;
    }
  });
  if (page.configProblem) warn(page.configProblem);
  print(options, page, (stream) => formatAutomations(page.items, stream));
}

export async function status(name: string, options: Options): Promise<void> {
  const repo = await repoOf(options);
  const found = await withAutomations((automations) => automations.status(name, { repo }));
  print(options, found, (stream) => formatStatus(found, stream));
}

export async function history(name: string, options: Options & { limit: number; cursor?: string }): Promise<void> {
  const filter = { repo: await repoOf(options), limit: options.limit, cursor: options.cursor };
  const page = await withAutomations((automations) => automations.history(name, filter));
  print(options, page, (stream) => formatHistory(page, stream));
}

export async function turn(name: string, change: "pause" | "resume", options: Options): Promise<void> {
  const repo = await repoOf(options);
  const view = await withAutomations((automations) => automations[change](name, { repo }));
  print(options, view, () => formatAutomation(view));
}

export async function run(
  name: string,
  options: Options & { first?: number; issue?: number; dryRun?: boolean; key?: string },
): Promise<void> {
  const { first, issue, dryRun, key } = options;
  const repo = await repoOf(options);
  return followAll(options, (automations) => automations.run(name, { repo, first, issue, dryRun }, key));
}

export async function approve(name: string, options: Options): Promise<void> {
  const repo = await repoOf(options);
  return followAll(options, (automations) => automations.approve(name, { repo }));
}

export async function retry(name: string, options: Options & JobOptions & { publish?: boolean }): Promise<void> {
  const { retryRequestOf } = await import("../job-request.ts");
  const changes = await retryRequestOf({ ...options, dryRun: options.publish ? false : undefined });
  const repo = await repoOf(options);
  return followAll(options, (automations) => automations.retry(name, { repo, changes }));
}

/** Waits for the jobs and prints how they ended. The exit code is the worst of theirs. Ctrl-C cancels them. */
function followAll(options: Options, start: (automations: AutomationsClient) => Promise<BulkResult>): Promise<void> {
  return withClient(async (client) => {
    const started = await start(new AutomationsClient(client));
    for (const { reason } of started.refused) warn(reason);
    const items = options.detach ? started.items : await endingsOf(client, started.items);
    print(options, { ...started, items }, (stream) => formatResults(items, stream));
    const codes = options.detach ? [] : items.map((job) => exitCodeOf(job.status));
    if (started.refused.length > 0) codes.push(EXIT.failed);
    process.exitCode = [EXIT.failed, EXIT.awaitingApproval].find((code) => codes.includes(code));
  });
}

async function endingsOf(client: Client, jobs: JobSummary[]): Promise<JobSummary[]> {
  const ended: JobSummary[] = [];
  const cancelRest = async (): Promise<void> => {
    warn("Cancelling. Press Ctrl-C again to leave at once.");
    // From the back, so that no worker takes up the next one as each is cancelled. One that has ended refuses.
    for (const { id } of jobs.slice(ended.length).reverse()) await client.decide(id, "cancel").catch(() => {});
  };
  process.once("SIGINT", cancelRest);
  for (const job of jobs) {
    for await (const _event of client.follow(job.id));
    const { status, outcome, reason, pullRequest, usage } = await client.job(job.id);
    ended.push({ ...job, status, outcome, reason, pullRequest, costUsd: usage.costUsd });
    if (jobs.length > 1) process.stderr.write(`[${ended.length}/${jobs.length}] ${job.repo}: ${outcome ?? status}\n`);
  }
  process.off("SIGINT", cancelRest);
  return ended;
}

function withAutomations<Result>(use: (automations: AutomationsClient) => Promise<Result>): Promise<Result> {
  return withClient((client) => use(new AutomationsClient(client)));
}

async function repoOf({ repo }: Options): Promise<string | undefined> {
  return repo && (await import("../job-request.ts")).absoluteRepo(repo, ".");
}

function warn(text: string): void {
  process.stderr.write(`pullwright: ${printable(text)}\n`);
}

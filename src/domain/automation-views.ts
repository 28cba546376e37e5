import { z } from "zod";
import { Automation } from "./automation.ts";
import { Budget, Spent } from "./budget.ts";
import { Name, text } from "./fields.ts";
import { PullRequest } from "./forge.ts";
import { RetryRequest } from "./job.ts";
import { Outcome, Status } from "./outcome.ts";
import { strict } from "./parse.ts";
import { JobFilter } from "./receipt.ts";
import { RepoName } from "./repo.ts";

/** As much of a receipt as a table of 500 needs. */
export const JobSummary = z.object({
  id: z.string(),
  repo: z.string(),
  status: Status,
  outcome: Outcome.nullable(),
  reason: z.string().nullable(),
  trigger: z.string().describe("Its kind"),
  dueAt: z.iso.datetime().nullable(),
  createdAt: z.iso.datetime(),
  pullRequest: PullRequest.nullable(),
  costUsd: z.number().nullable(),
});
export type JobSummary = z.infer<typeof JobSummary>;

export const SchedulePreview = z.object({ rule: z.string().describe("In words"), nextRuns: z.array(z.iso.datetime()) });
export type SchedulePreview = z.infer<typeof SchedulePreview>;

export const AutomationView = z.object({
  name: z.string(),
  source: z.enum(["config", "api"]),
  definition: Automation,
  ...SchedulePreview.shape,
  pausedBy: z.string().nullable(),
  pausedRepos: z.int().describe("Repositories for which it is paused on its own, by a person or by failures"),
  problem: z.string().nullable().describe("What keeps it from running"),
  spent: Spent,
  lastJob: JobSummary.nullable(),
});
export type AutomationView = z.infer<typeof AutomationView>;

export const AutomationFilter = z.object({
  q: text(100).optional().describe("Only those whose name holds this, in any letter case"),
  limit: z.coerce.number().int().min(1).max(500).default(100),
  cursor: Name.optional(),
});
export type AutomationFilter = z.infer<typeof AutomationFilter>;

export const AutomationPage = z.object({
  items: z.array(AutomationView),
  nextCursor: z.string().nullable(),
  configProblem: z.string().nullable().describe("Why this server's config file is not wholly in force"),
});
export type AutomationPage = z.infer<typeof AutomationPage>;

export const RepoStatus = z.object({
  repo: z.string(),
  paused: z.string().nullable().describe("Why it is paused here"),
  failures: z.int().describe("In a row"),
  waiting: z.int().describe("Jobs that wait for approval"),
  job: JobSummary.nullable().describe("The latest, leaving out those that were missed, overlapped or paused"),
});
export type RepoStatus = z.infer<typeof RepoStatus>;

export const AutomationStatus = z.object({ automation: AutomationView, repos: z.array(RepoStatus) });
export type AutomationStatus = z.infer<typeof AutomationStatus>;

export const BudgetStatus = z.object({ budget: Budget, spent: Spent });
export type BudgetStatus = z.infer<typeof BudgetStatus>;

export const RepoChoice = strict({ repo: RepoName.optional().describe("By default, all of its repositories") });
export type RepoChoice = z.infer<typeof RepoChoice>;

export const RunRequest = strict({
  ...RepoChoice.shape,
  first: z.int().positive().optional().describe("Only the first few repositories, as a trial"),
  issue: z.int().positive().optional().describe("The number of an issue in the one repository"),
  dryRun: z.boolean().optional().describe("Push nothing, even if the automation would"),
}).refine(({ repo, first }) => !(repo && first), "give repo or first, not both");
export type RunRequest = z.infer<typeof RunRequest>;

export const BulkApproval = strict({
  ...RepoChoice.shape,
  ids: z.array(text(100)).optional().describe("Only these jobs, so that none which arrived unseen is among them"),
});
export type BulkApproval = z.infer<typeof BulkApproval>;

export const BulkRetry = strict({ ...BulkApproval.shape, changes: RetryRequest.optional() });
export type BulkRetry = z.infer<typeof BulkRetry>;

export const BulkResult = z.object({
  items: z.array(JobSummary),
  refused: z.array(z.object({ id: z.string(), reason: z.string() })),
});
export type BulkResult = z.infer<typeof BulkResult>;

export const HistoryFilter = JobFilter.pick({ repo: true, limit: true, cursor: true });
export type HistoryFilter = z.infer<typeof HistoryFilter>;

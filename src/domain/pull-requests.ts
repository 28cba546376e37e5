import { z } from "zod";
import { Name } from "./fields.ts";
import { PullRequest } from "./forge.ts";
import { JobFilter } from "./receipt.ts";

/** One of our own pull requests. */
export const OwnPullRequest = z.object({
  repo: z.string(),
  ...PullRequest.shape,
  title: z.string(),
  branch: z.string(),
  automation: z.string().nullable(),
  jobs: z.array(z.string()).describe("The job that opened it, then those that updated or followed it up"),
  costUsd: z.number().nullable().describe("Of those jobs; null if a model's price is unknown"),
  openedAt: z.iso.datetime(),
  closedAt: z.iso.datetime().nullable(),
});
export type OwnPullRequest = z.infer<typeof OwnPullRequest>;

export const MergeStatsFilter = z.object({
  ...JobFilter.pick({ repo: true }).shape,
  automation: Name.optional(),
  days: z.coerce
    .number()
    .int()
    .min(1)
    .max(36_500)
    .optional()
    .describe("Only this many whole UTC days, including today"),
});
export type MergeStatsFilter = z.infer<typeof MergeStatsFilter>;

export const PullRequestFilter = z.object({
  ...MergeStatsFilter.shape,
  state: PullRequest.shape.state.optional(),
  ...JobFilter.pick({ limit: true, cursor: true }).shape,
});
export type PullRequestFilter = z.infer<typeof PullRequestFilter>;

export const MergeStats = z.object({
  open: z.int(),
  merged: z.int(),
  closed: z.int(),
  mergeRate: z.number().nullable().describe("merged / (merged + closed); null until one has ended"),
  costUsd: z.number().nullable().describe("Of all jobs, failed ones too; null if a model's price is unknown"),
  costPerMergedUsd: z.number().nullable().describe("costUsd / merged"),
});
export type MergeStats = z.infer<typeof MergeStats>;

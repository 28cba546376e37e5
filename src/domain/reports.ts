import { z } from "zod";
import { text } from "./fields.ts";
import { MergeStats } from "./pull-requests.ts";
import { Receipt } from "./receipt.ts";

export const OverviewQuery = z.object({
  days: z.coerce.number().int().min(1).max(90).default(7).describe("1 gives 24 periods of an hour; more give days"),
  utcOffsetHours: z.coerce
    .number()
    .int()
    .min(-12)
    .max(14)
    .default(0)
    .describe("Where days begin, in a span of up to 7"),
});
export type OverviewQuery = z.infer<typeof OverviewQuery>;

export const HOUR_MS = 3_600_000;

export interface Span {
  start: Date;
  periodHours: number;
  periods: number;
}

/** Its last period is the one under way. */
export function spanOf(periodHours: number, periods: number, utcOffsetHours: number, now: number): Span {
  const current = Math.floor((now / HOUR_MS + utcOffsetHours) / periodHours);
  return { start: new Date(((current - periods + 1) * periodHours - utcOffsetHours) * HOUR_MS), periodHours, periods };
}

/** Sums over the jobs that ended in some span of time. */
export const Tally = z.object({
  succeeded: z.int(),
  failed: z.int(),
  skipped: z.int(),
  cancelled: z.int(),
  costUsd: z.number().describe("Without the unpriced jobs"),
  unpriced: z.int().describe("Jobs whose cost is unknown"),
  worked: z.int().describe("Jobs that a worker spent time on"),
  workMs: z.number(),
  opened: z.int().describe("Pull requests"),
  merged: z.int().describe("Of those opened"),
  closed: z.int().describe("Of those opened, closed without a merge"),
});
export type Tally = z.infer<typeof Tally>;

export function mergeStatsOf({ opened, merged, closed, costUsd, unpriced }: Tally): MergeStats {
  return {
    open: opened - merged - closed,
    merged,
    closed,
    mergeRate: merged + closed > 0 ? merged / (merged + closed) : null,
    costUsd: unpriced === 0 ? costUsd : null,
    costPerMergedUsd: merged > 0 && unpriced === 0 ? costUsd / merged : null,
  };
}

export const Worker = z.object({
  name: z.string(),
  slots: z.int(),
  running: z.int(),
  sandbox: z.string(),
  startedAt: z.iso.datetime(),
});
export type Worker = z.infer<typeof Worker>;

const Newest = z.object({ count: z.int(), items: z.array(Receipt).describe("The newest few") });

export const Overview = z.object({
  awaitingApproval: Newest,
  failed: Newest.describe("In the chosen span"),
  running: Newest,
  queued: z.object({ count: z.int(), oldestAt: z.iso.datetime().nullable() }),
  workers: z.array(Worker),
  periods: z.array(Tally.extend({ start: z.iso.datetime() })),
  total: Tally,
  pullRequests: MergeStats,
});
export type Overview = z.infer<typeof Overview>;

export const SearchText = text(200).describe("Words, all of which must occur. The last may be the start of a word");

export const SearchHit = z.object({
  job: Receipt,
  event: z.object({ seq: z.int(), type: z.string(), excerpt: z.string() }).nullable(),
});
export type SearchHit = z.infer<typeof SearchHit>;

const Credential = z.object({
  purpose: z.string(),
  variable: z.string(),
  resolves: z.boolean().describe("Whether it is set where it is used. Its value is never given"),
  missingOn: z.array(z.string()).describe("The workers that lack it"),
});
export type Credential = z.infer<typeof Credential>;

const Connection = z.object({
  name: z.string(),
  kind: z.string(),
  url: z.string(),
  credentials: z.array(Credential),
});

export const Settings = z.object({
  version: z.string(),
  publicUrl: z.string().nullable(),
  model: z.string().nullable(),
  providers: z.array(Connection.extend({ models: z.array(z.string()) })),
  forges: z.array(Connection),
});
export type Settings = z.infer<typeof Settings>;

import { z } from "zod";
import { strict } from "./parse.ts";

export const WorkerConfig = strict({
  concurrency: z.int().positive().default(4).describe("Jobs that one worker runs at once"),
  writersPerRepo: z.int().positive().default(1).describe("Jobs that run at once on one repository, across all workers"),
  leaseSeconds: z.number().min(1).max(3600).default(20).describe("How long a silent worker keeps a job"),
  maxCrashes: z.int().positive().default(3).describe("Lost leases after which a job ends"),
  outageMinutes: z.number().min(0).default(360).describe("How long a job waits for a provider or forge that is down"),
});
export type WorkerConfig = z.infer<typeof WorkerConfig>;

export const MAX_PRIORITY = 100;
export const Priority = z.int().min(-MAX_PRIORITY).max(MAX_PRIORITY).describe("Higher runs sooner; the default is 0");

export const RetentionConfig = strict({
  trajectoryDays: z
    .number()
    .positive()
    .max(36_500)
    .optional()
    .describe("How long an ended job keeps its log. Unset: for ever"),
  mirrorDays: z
    .number()
    .min(1)
    .default(30)
    .describe("How long a worker keeps the mirror of a repository that no job uses"),
});

export const ApiConfig = strict({
  requestsPerMinute: z.int().positive().default(30_000).describe("For each caller, at each API process"),
});

export const FLEET_EVENTS = {
  /** An outage has put the job back in the queue. */
  "job.postponed": z.object({ reason: z.string(), waitMs: z.number() }),
  /** A new sandbox has caught up: its files held the work up to `heldSeq`, and `repeated` later calls ran again. */
  "sandbox.restored": z.object({ heldSeq: z.int(), repeated: z.int(), skipped: z.array(z.string()) }),
};

import { z } from "zod";
import { strict } from "./parse.ts";

export const WorkerConfig = strict({
  concurrency: z.int().positive().default(4).describe("Jobs that one worker runs at once"),
  writersPerRepo: z.int().positive().default(1).describe("Jobs that run at once on one repository, across all workers"),
  leaseSeconds: z.number().min(1).default(20).describe("How long a silent worker keeps a job"),
  maxCrashes: z.int().positive().default(3).describe("Lost leases after which a job ends"),
});
export type WorkerConfig = z.infer<typeof WorkerConfig>;

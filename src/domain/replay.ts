import { z } from "zod";

export const Comparison = z.object({
  seq: z.int().describe("Of the recorded result, in the log of the job that is replayed"),
  step: z.int(),
  call: z.string(),
  verdict: z.enum(["same", "different", "skipped"]),
  was: z.string().optional(),
  now: z.string().optional(),
});
export type Comparison = z.infer<typeof Comparison>;

export const REPLAY_EVENTS = {
  /** The events before this one are a copy of that job's, up to the end of its step `at`. */
  "job.forked": z.object({ from: z.string(), at: z.int() }),
  "replay.started": z.object({ of: z.string() }),
  "replay.compared": Comparison,
};

import { z } from "zod";

export const ScheduleTrigger = z.object({
  kind: z.literal("schedule"),
  by: z.literal("schedule"),
  automation: z.string(),
  dueAt: z.iso.datetime(),
  span: z
    .object({ count: z.int(), lastDueAt: z.iso.datetime() })
    .optional()
    .describe("Set when one record stands for many missed times, of which dueAt is the first"),
});

/** A person asked an automation to run now, or forked one of its jobs. */
export const ManualTrigger = z.object({
  kind: z.literal("manual"),
  by: z.string(),
  automation: z.string(),
  issue: z.int().optional().describe("The issue that the pull request closes"),
});

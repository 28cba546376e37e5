import { z } from "zod";

export const CONDITION_EVENTS = {
  /** The job's `if` has run on the base commit. */
  "condition.checked": z.object({ command: z.string(), isMet: z.boolean(), output: z.string(), ms: z.number() }),
};

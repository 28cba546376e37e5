import type { z } from "zod";
import { Budget } from "./budget.ts";
import { EVENT_TRIGGERS } from "./event-triggers.ts";
import { BranchName, Name, text } from "./fields.ts";
import { JobFields } from "./job.ts";
import { strict } from "./parse.ts";
import { RepoPatterns } from "./repo-patterns.ts";
import { Schedule } from "./schedule.ts";
import { MAX_TASK_CHARS } from "./size-limits.ts";

/** Failures in a row after which an automation pauses for a repository. */
export const FAILURES_TO_PAUSE = 3;

export const AutomationName = Name.refine(
  (name) => BranchName.safeParse(name).success,
  'becomes part of a branch name, so it cannot hold ".." or end in "." or ".lock"',
);

export const Automation = strict({
  repos: RepoPatterns,
  task: text(MAX_TASK_CHARS),
  on: strict({ schedule: Schedule, ...EVENT_TRIGGERS })
    .partial()
    .optional()
    .describe("With none, it runs only when asked"),
  budget: Budget.optional(),
  ...JobFields.shape,
});
export type Automation = z.infer<typeof Automation>;

/** An automation as it is in force. */
export interface NamedAutomation {
  name: string;
  source: "config" | "api";
  definition: Automation;
  /** Who paused it for all of its repositories. */
  pausedBy: string | null;
  nextDue: Date | null;
  /** Why the scheduler could not fire it when it last tried. */
  problem: string | null;
}

export type AutomationDraft = Pick<NamedAutomation, "name" | "definition">;

/** `suffix` is an event's issue number or base, which keeps one event's branch apart from another's. */
export function branchOf({ name, definition }: AutomationDraft, suffix?: string | number): string {
  const branch = definition.branch ?? `pullwright/${name}`;
  return suffix === undefined ? branch : `${branch}-${suffix}`;
}

export function jobFieldsOf({ repos, task, on, budget, ...fields }: Automation): JobFields {
  return fields;
}

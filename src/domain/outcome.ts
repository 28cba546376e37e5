import { z } from "zod";

const OUTCOMES = {
  succeeded: ["pr_opened", "pr_updated", "branch_pushed", "patch_ready", "no_changes"],
  failed: [
    "gate_failed",
    "no_gate",
    "agent_gave_up",
    "limit_reached",
    "setup_failed",
    "repo_error",
    "model_error",
    "publish_failed",
    "infra_error",
  ],
  skipped: [
    "nothing_to_do",
    "not_reproduced",
    "duplicate",
    "declined_before",
    "human_owns_branch",
    "pr_limit",
    "budget_spent",
    "overlap",
    "missed",
    "paused",
  ],
  cancelled: ["cancelled", "rejected"],
} as const;

export const Status = z.enum(["queued", "running", "awaiting_approval", "succeeded", "failed", "skipped", "cancelled"]);
export type Status = z.infer<typeof Status>;

export const Outcome = z.enum(Object.values(OUTCOMES).flat());
export type Outcome = z.infer<typeof Outcome>;
export type FailedOutcome = (typeof OUTCOMES.failed)[number];

/** How an attempt leaves a job. With no outcome, the job waits for a person. */
export interface Ending {
  outcome: Outcome | null;
  reason: string;
}

export function statusOf(outcome: Outcome | null): Status {
  const match = Object.entries(OUTCOMES).find(([, outcomes]) => outcomes.some((each) => each === outcome));
  return match ? Status.parse(match[0]) : "awaiting_approval";
}

/** Whether the job moves on with no help from a person. */
export function isActive(status: Status): boolean {
  return status === "queued" || status === "running";
}

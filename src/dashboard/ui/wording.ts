import type { Receipt } from "../../client/client.ts";
import { isFailing } from "../../domain/gate.ts";
import { counted, firstLine, label } from "../format.ts";

/** All jobs of an automation share their task, so its issue tells them apart. */
export function titleOf({ task, trigger }: Receipt): string {
  return `${"issue" in trigger && trigger.issue ? `#${trigger.issue} ` : ""}${firstLine(task)}`;
}

export function resultOf({
  status,
  outcome,
  pullRequest,
}: Pick<Receipt, "status" | "outcome" | "pullRequest">): string {
  if (outcome !== "pr_opened" || !pullRequest) return label(outcome ?? status);
  return `PR #${pullRequest.number} ${pullRequest.state === "open" ? "opened" : pullRequest.state}`;
}

/** What the gate holds against a job that it failed or held. */
export function findingsOf({ status, outcome, gate }: Receipt): string | undefined {
  if (!gate || (status !== "awaiting_approval" && outcome !== "gate_failed")) return undefined;
  const [first, ...others] = outcome ? gate.findings.filter(isFailing) : gate.findings;
  return (
    first && `${firstLine(first.message)}${others.length > 0 ? ` And ${counted(others.length, "more finding")}.` : ""}`
  );
}

/** In a line, why a job needs a person or did nothing. */
export function troubleOf(job: Receipt): string | undefined {
  if (job.status === "awaiting_approval") return findingsOf(job) ?? "It passed the gate";
  return job.status === "succeeded" ? undefined : (findingsOf(job) ?? job.reason ?? undefined);
}

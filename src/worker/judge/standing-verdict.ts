import { eventsSince } from "../../domain/events.ts";
import type { GateResult } from "../../domain/gate.ts";
import { isRed } from "../../gate/verdict.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import { hasStepsLeft } from "../work/workflow.ts";

/** The fields that a retry can change without changing what the gate would say. */
const NO_BEARING = ["dryRun", "branch", "approval", "limits", "model", "priority", "pullRequest"];

/** An earlier attempt's verdict that let the change through and still holds, so that only publishing is left. */
export function standingVerdict(attempt: Attempt, { settings }: Plan): GateResult | undefined {
  // Such a verdict only answered a step's condition.
  if (hasStepsLeft(attempt, settings.steps)) return undefined;
  const { events } = attempt.log;
  const { gate } = attempt.log.progress;
  const isOutdated = eventsSince(events, "gate.finished").some(
    ({ type, data }) =>
      type === "model.prompt" ||
      (type === "job.retried" && Object.keys(data.changes).some((key) => !NO_BEARING.includes(key))),
  );
  return gate && !isRed(gate) && !isOutdated ? gate : undefined;
}

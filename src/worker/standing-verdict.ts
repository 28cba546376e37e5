import { type EventLog, eventsSince } from "../domain/events.ts";
import type { GateResult } from "../domain/gate.ts";
import { isRed } from "../gate/verdict.ts";

/** The fields that a retry can change without changing what the gate would say. */
const NO_BEARING = ["dryRun", "branch", "approval", "limits", "model", "priority", "pullRequest"];

/** An earlier attempt's verdict that let the change through and still holds, so that only publishing is left. */
export function standingVerdict({ events, progress: { gate } }: EventLog): GateResult | undefined {
  const isOutdated = eventsSince(events, "gate.finished").some(
    ({ type, data }) =>
      type === "model.prompt" ||
      (type === "job.retried" && Object.keys(data.changes).some((key) => !NO_BEARING.includes(key))),
  );
  return gate && !isRed(gate) && !isOutdated ? gate : undefined;
}

import { JobFailure } from "../../domain/errors.ts";
import { type EventLog, eventsSince, type JobEvent, lastEvent } from "../../domain/events.ts";
import type { GateResult } from "../../domain/gate.ts";
import { imageOf } from "../../domain/image.ts";
import type { Gate } from "../../gate/gate.ts";
import { isRed, openFindings, questionPrompt, repairPrompt } from "../../gate/verdict.ts";
import type { Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import type { Desk } from "./desk.ts";

const MAX_IMAGES = 3;

/** The agent works and the gate judges. Red goes back while there are repair rounds, and findings go back once. */
export async function workAndRepair({ log }: Attempt, plan: Plan, desk: Desk, gate: Gate): Promise<GateResult> {
  for (;;) {
    const working = isOnlyRelaxed(log.events) && wasJudged(log) ? undefined : desk.finishedChange();
    await working?.catch((error) => {
      // An agent that cannot answer the question leaves the change as it stands, for a person.
      const isSilent = error instanceof JobFailure && ["limit_reached", "model_error"].includes(error.outcome);
      const asked = lastEvent(eventsSince(log.events, "gate.finished"), "gate.questioned");
      if (!isSilent || !asked || asked.data.tree !== log.progress.change?.tree) throw error;
    });
    const { change } = log.progress;
    log.enter("gate");
    const verdict = await gate.judge(change?.commit ?? plan.base.commit);
    if (isOnlyRelaxed(log.events)) return verdict;

    const round =
      eventsSince(log.events, "job.retried", "gate.rebased").filter(({ type }) => type === "gate.repair").length + 1;
    if (isRed(verdict) && round <= plan.settings.gate.repairRounds) {
      const images = gate.screenshots
        .slice(0, MAX_IMAGES)
        .flatMap(({ data }) => imageOf(Buffer.from(data, "base64")) ?? []);
      await log.append(
        { type: "gate.repair", data: { round } },
        { type: "model.prompt", data: { text: repairPrompt(verdict, change), ...(images.length > 0 && { images }) } },
      );
    } else if (
      !isRed(verdict) &&
      change &&
      openFindings(verdict).length > 0 &&
      !lastEvent(log.events, "gate.questioned")
    ) {
      await log.append(
        { type: "gate.questioned", data: { tree: change.tree } },
        { type: "model.prompt", data: { text: questionPrompt(verdict) } },
      );
    } else return verdict;
  }
}

/** A retry that allows more asks what the gate now says of the kept change, which takes no model. */
function isOnlyRelaxed(events: readonly JobEvent[]): boolean {
  const gate: Record<string, unknown> = Object(lastEvent(events, "job.retried")?.data.changes.gate);
  const hasWorked = eventsSince(events, "job.retried").some(({ type }) => type === "agent.finished");
  return (gate.allowTestChanges === true || gate.allowPreexistingFailures === true) && !hasWorked;
}

/** The agent once ended its turn on these files, though it may have given up on the repair. A fork has work to do. */
function wasJudged({ events, progress: { change } }: EventLog): boolean {
  return eventsSince(events, "job.forked").some(
    ({ type, data }) => type === "gate.finished" && data.tree === change?.tree,
  );
}

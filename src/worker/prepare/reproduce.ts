import { JobFailure } from "../../domain/errors.ts";
import { hasBegun } from "../../domain/events.ts";
import type { Ending } from "../../domain/outcome.ts";
import type { Gate } from "../../gate/gate.ts";
import { isClean } from "../../gate/trial.ts";
import type { Attempt } from "../services.ts";
import type { Plan } from "./plan.ts";

/** For failed CI the gate must be red on the base. A gate that is green already could not tell a fix from a guess. */
export async function notReproduced(
  { job: { trigger }, log }: Attempt,
  { base, checks }: Plan,
  gate: Gate,
): Promise<Ending | undefined> {
  if (trigger.kind !== "webhook" || trigger.event !== "ciFailed" || hasBegun(log.events)) return undefined;
  const names = checks.map(({ name }) => name);
  if (trigger.check && !names.includes(trigger.check)) {
    const problem = `on.ciFailed.checks names "${trigger.check}", which is no check of this repository (${names.join(", ") || "it has none"})`;
    throw new JobFailure("setup_failed", `${problem}. Add it under gate.checks.`);
  }
  const isRed = trigger.check
    ? (await gate.baseline()).checks.some((run) => run.name === trigger.check && !isClean(run))
    : await gate.isBaseRed();
  if (isRed) return undefined;
  const what = trigger.check ? `the check "${trigger.check}" passes` : "the gate is green";
  const fix = "If the failure is real, add its command under gate.checks and map it in on.ciFailed.checks";
  return {
    outcome: "not_reproduced",
    reason: `${trigger.subject} failed, but ${what} on ${base.commit.slice(0, 10)}, so no model was called. ${fix}.`,
  };
}

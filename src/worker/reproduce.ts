import { JobFailure } from "../domain/errors.ts";
import type { Ending } from "../domain/outcome.ts";
import type { Gate } from "../gate/gate.ts";
import { hasBegun } from "./condition.ts";
import type { Plan } from "./plan.ts";
import type { Attempt } from "./services.ts";

/** For failed CI the gate must be red on the base. A gate that is green already could not tell a fix from a guess. */
export async function notReproduced(
  { job: { trigger }, log }: Attempt,
  { base }: Plan,
  gate: Gate,
): Promise<Ending | undefined> {
  if (trigger.kind !== "webhook" || trigger.event !== "ciFailed" || hasBegun(log.events)) return undefined;
  const { checks } = await gate.baseline();
  const mirrors = checks.filter(({ name }) => name === (trigger.check ?? name));
  if (trigger.check && mirrors.length === 0) {
    const names = checks.map(({ name }) => name).join(", ") || "none";
    throw new JobFailure(
      "setup_failed",
      `on.ciFailed.checks names "${trigger.check}", which is no check of this repository (${names}). Add it under gate.checks.`,
    );
  }
  if (mirrors.some(({ passed }) => !passed)) return undefined;
  const what = trigger.check ? `the check "${trigger.check}" passes` : "the gate is green";
  const fix = "If the failure is real, add its command under gate.checks and map it in on.ciFailed.checks";
  return {
    outcome: "not_reproduced",
    reason: `${trigger.subject} failed, but ${what} on ${base.commit.slice(0, 10)}, so no model was called. ${fix}.`,
  };
}

import type { EventData } from "../../domain/events.ts";
import type { Ending } from "../../domain/outcome.ts";
import { compareVerdicts } from "../../gate/verification.ts";
import { openWorkspace, type Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import { openGate } from "./open-gate.ts";

/** The whole way of a job that only runs another's gate again. It publishes nothing. */
export async function verifyAgain(
  attempt: Attempt,
  plan: Plan,
  { of, recorded }: EventData<"gate.verifying">,
): Promise<Ending> {
  const { log } = attempt;
  const workspace = openWorkspace(attempt, plan);
  try {
    log.enter("setup");
    await workspace.prepare();
    log.enter("gate");
    const result = await openGate(attempt, plan, workspace, true).judge(recorded.commit);
    const data = { of, ...compareVerdicts(recorded, result) };
    await log.append({ type: "gate.verified", data });
    const differences = data.differences.map((text) => ` ${text}`).join("");
    return data.holds
      ? { outcome: "patch_ready", reason: `The verdict of job ${of} holds: ${data.was}.${differences}` }
      : { outcome: "gate_failed", reason: `The verdict of job ${of} does not hold.${differences}` };
  } finally {
    await workspace.close();
  }
}

import type { Ending } from "../domain/outcome.ts";
import { needsAgent } from "../domain/workflow.ts";
import { budgetSpent } from "../queue/budgets.ts";
import { hasBegun } from "./condition.ts";
import type { Plan } from "./plan.ts";
import type { Attempt } from "./services.ts";

/** Ends a job before its first sandbox, if that would be started for nothing. */
export async function needlessWork(attempt: Attempt, plan: Plan): Promise<Ending | undefined> {
  const { services, job, log } = attempt;
  if (hasBegun(log.events)) return undefined;
  const reason = needsAgent(plan.settings.steps) && (await budgetSpent(services.queue, job));
  return reason ? { outcome: "budget_spent", reason } : undefined;
}

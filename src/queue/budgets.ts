import type { NamedAutomation } from "../domain/automation.ts";
import { type Account, type Budget, isLimited } from "../domain/budget.ts";
import type { Queryable } from "../store/database.ts";
import { accountOf, type BudgetHolder } from "../store/spending.ts";

/** The budgets that bind a job: its automation's and the overall one, where they are set. */
export function budgetsOver(automation: NamedAutomation | undefined, overall: Budget): BudgetHolder[] {
  const own = automation ? [{ automation: automation.name, budget: automation.definition.budget ?? {} }] : [];
  return [...own, { automation: null, budget: overall }].filter(({ budget }) => isLimited(budget));
}

export async function accountsOf(db: Queryable, holders: BudgetHolder[], now: Date): Promise<Account[]> {
  const accounts: Account[] = [];
  for (const holder of holders) accounts.push(await accountOf(db, holder, now));
  return accounts;
}

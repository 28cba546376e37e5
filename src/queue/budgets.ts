import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { NamedAutomation } from "../domain/automation.ts";
import { type Account, type Budget, exhaustion, hasRoom, isLimited } from "../domain/budget.ts";
import { JobFailure } from "../domain/errors.ts";
import { findAutomation } from "../store/automations.ts";
import { type Database, lock, type Queryable, transaction } from "../store/database.ts";
import type { Job } from "../store/jobs.ts";
import { accountOf, addReservation, type BudgetHolder, settle } from "../store/spending.ts";
import type { JobQueue } from "./queue.ts";

const WAIT_MS = 250;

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

/** Why the job may spend no more, if so. */
export async function budgetSpent({ db, config }: JobQueue, job: Job): Promise<string | undefined> {
  return exhaustion(await accountsOf(db, await budgetsOfJob(db, job, config.budget), new Date()));
}

/**
 * Makes one request to a model, and counts its cost. Under a budget it first sets aside the most that the request can
 * cost, and waits while those under way could use up the rest. So any number of workers overshoot by one request at most.
 */
export async function spend<Result>(
  { db, config }: JobQueue,
  job: Job,
  request: { mostUsd(): number; send(): Promise<Result>; costOf(result: Result): number },
  signal: AbortSignal,
): Promise<Result> {
  const reservation = randomUUID();
  for (;;) {
    const holders = await budgetsOfJob(db, job, config.budget);
    if (holders.length === 0 || (await reserve(db, holders, reservation, job, request.mostUsd()))) break;
    await sleep(WAIT_MS * (0.5 + Math.random()), undefined, { signal }).catch(() => signal.throwIfAborted());
  }
  let usd = 0;
  try {
    const result = await request.send();
    usd = request.costOf(result);
    return result;
  } finally {
    await settle(db, reservation, job.trigger.automation, usd, new Date());
  }
}

function reserve(db: Database, holders: BudgetHolder[], id: string, job: Job, usd: number): Promise<boolean> {
  return transaction(db, async (tx) => {
    await lock(tx, "budgets");
    const accounts = await accountsOf(tx, holders, new Date());
    const reason = exhaustion(accounts);
    if (reason) throw new JobFailure("budget_spent", reason);
    if (hasRoom(accounts)) await addReservation(tx, id, job, usd);
    return hasRoom(accounts);
  });
}

/** Read anew each time, so that a lowered budget also binds the jobs that are running. */
async function budgetsOfJob(db: Queryable, { trigger }: Job, overall: Budget): Promise<BudgetHolder[]> {
  return budgetsOver(trigger.automation ? await findAutomation(db, trigger.automation) : undefined, overall);
}

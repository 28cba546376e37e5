import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { AutomationDraft } from "../domain/automation.ts";
import { type Account, type Budget, exhaustion, hasRoom, isLimited, NOTHING_SPENT } from "../domain/budget.ts";
import { JobFailure } from "../domain/errors.ts";
import { budgetOf } from "../store/automations.ts";
import { type Database, lock, type Queryable, transaction } from "../store/database.ts";
import type { Job } from "../store/jobs.ts";
import { accountOf, addReservation, type BudgetHolder, settle, spentByAutomation } from "../store/spending.ts";
import type { JobQueue } from "./queue.ts";

const WAIT_MS = 250;

/** Why the job may spend no more, if so. */
export async function budgetSpent({ db, config }: JobQueue, job: Job): Promise<string | undefined> {
  return exhaustion(await accountsOf(db, await budgetsOver(db, job, config.budget), new Date()));
}

/** The same for the jobs of many automations, by name. */
export async function budgetsSpent(
  db: Queryable,
  automations: AutomationDraft[],
  overall: Budget,
  now: Date,
): Promise<Map<string, string | undefined>> {
  const spent = await spentByAutomation(
    db,
    automations.map(({ name }) => name),
    now,
  );
  const shared = isLimited(overall) ? [await accountOf(db, { automation: null, budget: overall }, now)] : [];
  return new Map(
    automations.map(({ name, definition: { budget = {} } }) => [
      name,
      exhaustion([{ automation: name, budget, spent: spent.get(name) ?? NOTHING_SPENT }, ...shared]),
    ]),
  );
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
  let isBound: boolean;
  for (;;) {
    const holders = await budgetsOver(db, job, config.budget);
    isBound = holders.length > 0;
    if (!isBound || (await reserve(db, holders, reservation, job, request.mostUsd()))) break;
    await sleep(WAIT_MS * (0.5 + Math.random()), undefined, { signal }).catch(() => signal.throwIfAborted());
  }
  let usd = 0;
  try {
    const result = await request.send();
    usd = request.costOf(result);
    return result;
  } finally {
    const count = (): Promise<void> => settle(db, reservation, job.trigger.automation, usd, new Date());
    if (isBound) await count();
    // No decision waits for this sum, so no step does. A database that fails also fails the job's next write.
    else if (usd > 0) count().catch(() => {});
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

/** The budgets that are set. Read anew each time, so that a lowered one also binds the jobs that are running. */
async function budgetsOver(db: Queryable, job: Job, overall: Budget): Promise<BudgetHolder[]> {
  const { automation } = job.trigger;
  const own = automation ? [{ automation, budget: await budgetOf(db, automation) }] : [];
  return [...own, { automation: null, budget: overall }].filter(({ budget }) => isLimited(budget));
}

async function accountsOf(db: Queryable, holders: BudgetHolder[], now: Date): Promise<Account[]> {
  const accounts: Account[] = [];
  for (const holder of holders) accounts.push(await accountOf(db, holder, now));
  return accounts;
}

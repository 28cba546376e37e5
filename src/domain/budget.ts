import { z } from "zod";
import { strict } from "./parse.ts";
import { formatCost } from "./text.ts";

/** Days and months are UTC's. */
export const Budget = strict({ dailyUsd: z.number().min(0), monthlyUsd: z.number().min(0) }).partial();
export type Budget = z.infer<typeof Budget>;

export const Spent = z.object({ dailyUsd: z.number(), monthlyUsd: z.number() });
export type Spent = z.infer<typeof Spent>;

export const NOTHING_SPENT: Spent = { dailyUsd: 0, monthlyUsd: 0 };

export interface Account {
  /** `null` for the overall budget. */
  automation: string | null;
  budget: Budget;
  spent: Spent;
  /** The most that the requests now under way can cost. */
  reservedUsd: number;
}

const PERIODS = [
  { key: "monthlyUsd", name: "monthly", renews: "on the 1st" },
  { key: "dailyUsd", name: "daily", renews: "at 00:00 UTC" },
] as const;

export function isLimited(budget: Budget = {}): boolean {
  return PERIODS.some(({ key }) => budget[key] !== undefined);
}

/** Why no more may be spent, if so. */
export function exhaustion(accounts: Omit<Account, "reservedUsd">[]): string | undefined {
  for (const { key, name, renews } of PERIODS) {
    const account = accounts.find(({ budget, spent }) => spent[key] >= (budget[key] ?? Number.POSITIVE_INFINITY));
    if (!account) continue;
    const whose = account.automation ? `${name} budget of ${account.automation}` : `overall ${name} budget`;
    return `The ${whose} (${formatCost(account.budget[key] ?? 0)}) is spent. It renews ${renews}; to go on now, raise budget.${key} and retry.`;
  }
}

/** Whether money would be left even if every request under way cost the most that it can. */
export function hasRoom(accounts: Account[]): boolean {
  return accounts.every(({ budget, spent, reservedUsd }) =>
    PERIODS.every(({ key }) => spent[key] + reservedUsd < (budget[key] ?? Number.POSITIVE_INFINITY)),
  );
}

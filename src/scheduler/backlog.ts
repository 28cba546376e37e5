import type { NextDue } from "../domain/schedule.ts";

/** The due times that have passed and are not on record yet. */
export interface Backlog {
  /** The one that runs. */
  latest: number;
  /** Those just before it, oldest first. */
  missed: number[];
  /** Any before those, which share one record. */
  older?: { first: number; last: number; count: number };
  /** The first that is still to come. */
  next?: number;
}

/** `first` is a due time at or before `now`. Memory stays flat however long the outage was. */
export function backlogOf(nextDue: NextDue, first: number, now: number, maxMissed: number): Backlog {
  const missed: number[] = [];
  let older: Backlog["older"];
  let [latest, next] = [first, nextDue(first)];
  for (; next !== undefined && next <= now; [latest, next] = [next, nextDue(next)]) {
    if (missed.push(latest) > maxMissed)
      older = { first, last: missed.shift() as number, count: (older?.count ?? 0) + 1 };
  }
  return { latest, missed, older, next };
}

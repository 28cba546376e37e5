import type { NamedAutomation } from "../domain/automation.ts";
import { dueTimesOf, type NextDue } from "../domain/schedule.ts";
import type { Target } from "../queue/fan-out.ts";
import type { Firing } from "../queue/fire.ts";
import type { Scheduling } from "../store/automations.ts";

/** Records of missed times after one outage: for each repository, and for an automation's repositories together. */
const MAX_MISSED = { each: 200, all: 2000 };

/** The due times that have passed and are not on record yet. */
interface Backlog {
  /** The one that runs. */
  latest: number;
  /** Those just before it, oldest first. */
  missed: number[];
  /** Any before those, which share one record. */
  older?: { first: number; last: number; count: number };
  /** The first that is still to come. */
  next?: number;
}

/** All that a due automation owes up to `now`, oldest first, and how it stands once that is on record. */
export function dueFirings(
  automation: NamedAutomation,
  targets: Target[],
  now: Date,
): { firings: Firing[]; scheduling: Scheduling } {
  const { name, definition, nextDue } = automation;
  const maxMissed = Math.min(MAX_MISSED.each, Math.ceil(MAX_MISSED.all / targets.length));
  const dueTimes = dueTimesOf(definition.on?.schedule ?? {});
  const { latest, missed, older, next } = backlogOf(dueTimes, Number(nextDue), Number(now), maxMissed);

  const firingsAt = (due: number, missedWhen?: string, span?: { count: number; lastDueAt: string }): Firing[] => {
    const trigger = { kind: "schedule", by: "schedule", automation: name, dueAt: iso(due), span } as const;
    const reason = `No scheduler could start it ${missedWhen}. Only the latest due time, ${iso(latest)}, is made up for.`;
    const refusal = missedWhen ? ({ outcome: "missed", reason } as const) : undefined;
    return targets.map(({ repo, key }) => ({
      automation,
      repo,
      key: `schedule:${name}:${key}:${trigger.dueAt}`,
      trigger,
      refusal,
    }));
  };
  const span = older && { count: older.count, lastDueAt: iso(older.last) };
  return {
    firings: [
      ...(older
        ? firingsAt(older.first, `at the ${older.count} due times from ${iso(older.first)} to ${iso(older.last)}`, span)
        : []),
      ...missed.flatMap((due) => firingsAt(due, `at ${iso(due)}`)),
      ...firingsAt(latest),
    ],
    scheduling: {
      name,
      nextDue: next === undefined ? null : new Date(next),
      problem: targets.length > 0 ? null : `At ${iso(latest)} its "repos" matched no repository.`,
    },
  };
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

function iso(instant: number): string {
  return new Date(instant).toISOString();
}

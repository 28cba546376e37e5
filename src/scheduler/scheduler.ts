import { isDeepStrictEqual } from "node:util";
import pTimeout from "p-timeout";
import type { Logger } from "pino";
import { branchOf, type NamedAutomation } from "../domain/automation.ts";
import { messageOf } from "../domain/errors.ts";
import { dueTimesOf } from "../domain/schedule.ts";
import { oneLine } from "../domain/text.ts";
import { dispatchAll, RepoCatalog, type RepoSource, type Target } from "../queue/fan-out.ts";
import { type Firing, overlapWith, type Refusal, recordFirings } from "../queue/fire.ts";
import { announce } from "../queue/notices.ts";
import type { JobQueue } from "../queue/queue.ts";
import { openJobsOn } from "../store/automation-jobs.ts";
import { findAutomation, listDue, saveScheduling } from "../store/automations.ts";
import { type Queryable, transaction } from "../store/database.ts";
import type { Job } from "../store/jobs.ts";
import { type Backlog, backlogOf } from "./backlog.ts";

const PAGE = 200;
/** How long a tick waits for forges to list their repositories, before it goes on with the automations that need none. */
const PATIENCE_MS = 2000;
const RETRY_MS = 30_000;
/** Records of missed times after one outage: for each repository, and for an automation's repositories together. */
const MAX_MISSED = { each: 200, all: 2000 };

export interface SchedulerServices {
  queue: JobQueue;
  forges: RepoSource;
  logger: Logger;
}

/** Turns due times into jobs. All its state is in the database, so any number may run, and any may die at any point. */
export class Scheduler {
  readonly #queue: JobQueue;
  readonly #catalog: RepoCatalog;
  readonly #logger: Logger;
  /** Automations that could not be fired, and when to try them again. */
  readonly #putOff = new Map<string, number>();

  constructor({ queue, forges, logger }: SchedulerServices) {
    this.#queue = queue;
    this.#catalog = new RepoCatalog(forges, queue.config.forges);
    this.#logger = logger;
  }

  /** Puts every due time up to `now` on record. */
  async tick(now: Date, signal?: AbortSignal): Promise<void> {
    for (const [name, until] of this.#putOff) if (until <= now.getTime()) this.#putOff.delete(name);
    const passedOver = [...this.#putOff.keys()];
    const deadline = performance.now() + PATIENCE_MS;
    for (let isFull = true; isFull; ) {
      const due = await listDue(this.#queue.db, now, passedOver, PAGE);
      isFull = due.length === PAGE;
      const queued: Job[] = [];
      for (const automation of due) {
        if (signal?.aborted) return;
        const jobs = await this.#fire(automation, now, deadline).catch((error) => this.#report(automation, error, now));
        if (jobs) queued.push(...jobs);
        else passedOver.push(automation.name);
      }
      await dispatchAll(this.#queue, queued);
    }
  }

  /** Gives the jobs that are to run, or nothing if it is not for this scheduler to fire now. */
  async #fire({ name, definition }: NamedAutomation, now: Date, deadline: number): Promise<Job[] | undefined> {
    const queue = this.#queue;
    const milliseconds = Math.max(1, deadline - performance.now());
    const targets = await pTimeout(this.#catalog.expand(definition.repos), { milliseconds, message: false });
    if (!targets) return undefined;
    return transaction(queue.db, async (tx) => {
      const automation = await lockIfDue(tx, name, now);
      // It may have been edited while the forge answered.
      if (!automation || !isDeepStrictEqual(automation.definition.repos, definition.repos)) return undefined;
      return recordBacklog(queue, tx, automation, targets, now);
    });
  }

  /** Its due times stay owed, so once the cause is gone they are run or recorded like those of any outage. */
  async #report({ name }: NamedAutomation, err: unknown, now: Date): Promise<undefined> {
    const queue = this.#queue;
    this.#putOff.set(name, now.getTime() + RETRY_MS);
    this.#logger.warn({ err, automation: name }, "Could not fire an automation, and will try again");
    const problem = queue.redactor.text(`It is due and could not start: ${oneLine(messageOf(err), 500)}`);
    await transaction(queue.db, async (tx) => {
      // Another scheduler may have fired it since, or told of the same trouble.
      const automation = await lockIfDue(tx, name, now);
      if (!automation) return;
      await saveScheduling(tx, name, { ...automation, problem });
      if (!automation.problem)
        await announce(tx, queue.config, [{ type: "failed", automation: name, reason: problem }], now);
    });
  }
}

/** Gives nothing if another scheduler has it, or has had it. */
async function lockIfDue(tx: Queryable, name: string, now: Date): Promise<NamedAutomation | undefined> {
  const automation = await findAutomation(tx, name, "FOR UPDATE SKIP LOCKED");
  return automation?.nextDue && automation.nextDue <= now ? automation : undefined;
}

async function recordBacklog(
  queue: JobQueue,
  tx: Queryable,
  automation: NamedAutomation,
  targets: Target[],
  now: Date,
): Promise<Job[]> {
  const { name, definition, nextDue } = automation;
  const maxMissed = Math.min(MAX_MISSED.each, Math.ceil(MAX_MISSED.all / targets.length));
  const backlog = backlogOf(dueTimesOf(definition.on?.schedule ?? {}), Number(nextDue), now.getTime(), maxMissed);
  const open = await openJobsOn(tx, name, branchOf(automation));
  const firings = [
    ...targets.flatMap((target) => missedFirings(name, target, backlog)),
    ...targets.map((target) => firingAt(name, target, backlog.latest, overlapWith(open.get(target.key)))),
  ];
  const { queued } = await recordFirings(queue, tx, automation, firings, now);
  await saveScheduling(tx, name, {
    nextDue: backlog.next === undefined ? null : new Date(backlog.next),
    problem: targets.length > 0 ? null : `At ${iso(backlog.latest)} its "repos" matched no repository.`,
  });
  return queued;
}

function missedFirings(name: string, target: Target, { latest, missed, older }: Backlog): Firing[] {
  const missedFor = (when: string): Refusal => ({
    outcome: "missed",
    reason: `No scheduler could start it ${when}. Only the latest due time, ${iso(latest)}, is made up for.`,
  });
  const each = missed.map((due) => firingAt(name, target, due, missedFor(`at ${iso(due)}`)));
  if (!older) return each;
  const span = { count: older.count, lastDueAt: iso(older.last) };
  const refusal = missedFor(`at the ${span.count} due times from ${iso(older.first)} to ${span.lastDueAt}`);
  return [firingAt(name, target, older.first, refusal, span), ...each];
}

function firingAt(
  automation: string,
  { repo, key }: Target,
  due: number,
  refusal?: Refusal,
  span?: { count: number; lastDueAt: string },
): Firing {
  const trigger = { kind: "schedule", by: "schedule", automation, dueAt: iso(due), span } as const;
  return { repo, key: `schedule:${automation}:${key}:${trigger.dueAt}`, trigger, refusal };
}

function iso(instant: number): string {
  return new Date(instant).toISOString();
}

import { isDeepStrictEqual } from "node:util";
import pTimeout from "p-timeout";
import type { Logger } from "pino";
import type { NamedAutomation } from "../domain/automation.ts";
import { messageOf } from "../domain/errors.ts";
import { oneLine } from "../domain/text.ts";
import { RepoCatalog, type RepoSource, type Target } from "../queue/fan-out.ts";
import { recordFirings } from "../queue/fire.ts";
import { announce } from "../queue/notices.ts";
import { type JobQueue, reconcile } from "../queue/queue.ts";
import { listDue, lockDue, saveScheduling } from "../store/automations.ts";
import { transaction } from "../store/database.ts";
import { dueFirings } from "./due-firings.ts";

const PAGE = 200;
/** How long a tick waits for forges to list their repositories, before it goes on with the automations that need none. */
const PATIENCE_MS = 2000;
const RETRY_MS = 30_000;
/** A transaction takes automations until they have this many repositories. */
const BATCH_TARGETS = 500;

interface Due {
  automation: NamedAutomation;
  targets: Target[];
}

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
    // Those that this tick has met, so that it ends even if some stay due.
    const met = [...this.#putOff.keys()];
    const deadline = performance.now() + PATIENCE_MS;
    for (let isFull = true; isFull && !signal?.aborted;) {
      const page = await listDue(this.#queue.db, now, met, PAGE);
      isFull = page.length === PAGE;
      const batch: Due[] = [];
      let size = 0;
      for (const automation of page) {
        met.push(automation.name);
        const targets = await this.#targetsOf(automation, now, deadline);
        if (!targets) continue;
        batch.push({ automation, targets });
        size += targets.length;
        if (size < BATCH_TARGETS) continue;
        await this.#fire(batch.splice(0), now);
        size = 0;
        if (signal?.aborted) return;
      }
      if (batch.length > 0) await this.#fire(batch, now);
    }
    // The jobs are safe in the store, and a worker's reconciler makes up for a failure here.
    if (met.length > this.#putOff.size) await reconcile(this.#queue).catch(() => {});
  }

  /** Gives nothing if the forge fails, or does not answer in time. */
  #targetsOf(automation: NamedAutomation, now: Date, deadline: number): Promise<Target[] | undefined> {
    const milliseconds = Math.max(1, deadline - performance.now());
    return pTimeout(this.#catalog.expand(automation.definition.repos), { milliseconds, message: false }).catch(
      (error) => this.#report(automation, error, now),
    );
  }

  /** The jobs are stored in the transaction that moves their schedules on, so each due time is fired once. */
  async #fire(batch: Due[], now: Date): Promise<void> {
    const queue = this.#queue;
    const byName = new Map(batch.map((due) => [due.automation.name, due]));
    try {
      await transaction(queue.db, async (tx) => {
        const owed = (await lockDue(tx, [...byName.keys()], now)).flatMap((locked) => {
          const { automation, targets } = byName.get(locked.name) as Due;
          // It may have been edited while the forge answered.
          const isSame = isDeepStrictEqual(locked.definition.repos, automation.definition.repos);
          return isSame ? dueFirings(locked, targets, now) : [];
        });
        await recordFirings(
          queue,
          tx,
          owed.flatMap(({ firings }) => firings),
          now,
        );
        await saveScheduling(
          tx,
          owed.map(({ scheduling }) => scheduling),
        );
      });
    } catch (error) {
      // One at a time, so that one automation's fault does not hold up the others.
      for (const due of batch)
        await (batch.length > 1 ? this.#fire([due], now) : this.#report(due.automation, error, now));
    }
  }

  /** Its due times stay owed, so once the cause is gone they are run or recorded like those of any outage. */
  async #report({ name }: NamedAutomation, err: unknown, now: Date): Promise<undefined> {
    const queue = this.#queue;
    this.#putOff.set(name, now.getTime() + RETRY_MS);
    this.#logger.warn({ err, automation: name }, "Could not fire an automation, and will try again");
    const problem = queue.redactor.text(`It is due and could not start: ${oneLine(messageOf(err), 500)}`);
    await transaction(queue.db, async (tx) => {
      // Another scheduler may have fired it since, or told of the same trouble.
      const [automation] = await lockDue(tx, [name], now);
      if (!automation) return;
      await saveScheduling(tx, [{ name, nextDue: automation.nextDue, problem }]);
      if (!automation.problem)
        await announce(tx, queue.config, [{ type: "failed", automation: name, reason: problem }], now);
    });
  }
}

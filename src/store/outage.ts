import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../domain/errors.ts";
import type { Connection, Database, Queryable } from "./database.ts";

const RETRY_MS = 500;
/** Time for every other worker's next try, and so for the renewal of its leases. */
const SETTLE_MS = 4 * RETRY_MS;
/** Lost connections, lack of room, shutdown and start-up, a transaction that idled, and a standby. */
const OUTAGE_STATES = /^(08|53|57P|25P03|25006)/;

/** Postgres could not be reached, or can take no work. Whether a write took effect is unknown. */
export class DatabaseOutage extends Error {}

/** For pg's errors. A plain one with no severity did not come from the server, so the fault is in the way there. */
export function throwSorted(cause: Error & { severity?: string; code?: string }): never {
  const isOutage = cause.severity
    ? OUTAGE_STATES.test(cause.code ?? "")
    : ["Error", "AggregateError"].includes(cause.name);
  throw isOutage ? new DatabaseOutage(`Postgres is unavailable: ${messageOf(cause)}`, { cause }) : cause;
}

/** A worker's view of the database: a statement waits out an outage, and so may run twice. */
export class PatientDatabase extends EventEmitter implements Database {
  readonly #db: Database;
  readonly #stopping: AbortSignal;
  readonly #onOutage: (error: Error) => void;
  #steadyFrom = 0;

  constructor(db: Database, stopping: AbortSignal, onOutage: (error: Error) => void) {
    super();
    this.#db = db;
    this.#stopping = stopping;
    this.#onOutage = onOutage;
  }

  /** False just after an outage, when the leases of live workers have run out too. */
  get isSteady(): boolean {
    return performance.now() >= this.#steadyFrom;
  }

  query: Queryable["query"] = (...args) => this.#patiently(() => this.#db.query(...args));

  connect(): Promise<Connection> {
    return this.#patiently(() => this.#db.connect());
  }

  /** The pool belongs to whoever opened it. */
  async end(): Promise<void> {}

  async #patiently<Result>(work: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        const result = await work();
        if (this.#steadyFrom === Number.POSITIVE_INFINITY) this.#steadyFrom = performance.now() + SETTLE_MS;
        return result;
      } catch (error) {
        if (!(error instanceof DatabaseOutage) || this.#stopping.aborted) throw error;
        if (this.#steadyFrom !== Number.POSITIVE_INFINITY) this.#onOutage(error);
        this.#steadyFrom = Number.POSITIVE_INFINITY;
        await sleep(RETRY_MS);
      }
    }
  }
}

import type { EventLog, JobEvent, NewEvent, Phase } from "../domain/events.ts";
import { advance } from "../domain/progress.ts";
import type { Progress } from "../domain/receipt.ts";
import type { Redactor } from "../domain/redactor.ts";
import type { Queryable } from "../store/database.ts";
import { appendEvents, stamp } from "../store/events.ts";
import type { Job } from "../store/jobs.ts";
import { isLogged } from "../store/leases.ts";

/** A model's reply is signed and must go back as it came. It cannot hold a secret, since the model saw none. */
const VERBATIM: string[] = ["model.reply", "tool.call"];

/** Another worker has the job now. This one must stop and leave no trace. */
export class LeaseLost extends Error {}

/** A job's log for the length of one attempt. Events appended while a write is under way share the next one. */
export class Journal implements EventLog {
  readonly events: JobEvent[];
  progress: Progress;
  readonly #db: Queryable;
  readonly #job: Job;
  readonly #redactor: Redactor;
  readonly #watchers: ((event: JobEvent) => void)[] = [];
  #isFinished = false;
  #writtenCount: number;
  #written: Promise<void> = Promise.resolve();

  constructor(db: Queryable, job: Job, events: JobEvent[], redactor: Redactor) {
    this.events = events;
    this.progress = job.progress;
    this.#db = db;
    this.#job = job;
    this.#redactor = redactor;
    this.#writtenCount = events.length;
  }

  append(...events: NewEvent[]): Promise<void> {
    for (const event of events) {
      // Work that was still winding down must not reopen the job.
      if (this.#isFinished) break;
      this.#isFinished = event.type === "job.finished";
      const previous = this.events.at(-1);
      const stamped = stamp(isVerbatim(event) ? event : this.#redactor.value(event), (previous?.seq ?? 0) + 1);
      this.progress = advance(this.progress, stamped, previous);
      this.events.push(stamped);
      for (const watcher of this.#watchers) watcher(stamped);
    }
    // After one failure every later append rejects too, so a caller that does not wait loses no error.
    this.#written = this.#written.then(() => this.#write());
    this.#written.catch(() => {});
    return this.#written;
  }

  /** Calls `watcher` with each later event, at once. */
  watch(watcher: (event: JobEvent) => void): void {
    this.#watchers.push(watcher);
  }

  /** Calls `onFull` for each event that leaves the log larger than `maxBytes`. */
  limit(maxBytes: number, onFull: () => void): void {
    const sizeOf = ({ data }: JobEvent): number => Buffer.byteLength(JSON.stringify(data));
    let bytes = this.events.reduce((sum, event) => sum + sizeOf(event), 0);
    this.watch((event) => {
      bytes += sizeOf(event);
      if (bytes > maxBytes) onFull();
    });
  }

  enter(phase: Phase): void {
    if (this.progress.phase !== phase) void this.append({ type: "job.phase", data: { phase } });
  }

  async #write(): Promise<void> {
    const batch = this.events.slice(this.#writtenCount);
    const last = batch.at(-1);
    if (!last) return;
    this.#writtenCount = this.events.length;
    if (await appendEvents(this.#db, this.#job, batch, this.progress)) return;
    // A write that was repeated after an outage is refused if its first try got through.
    if (!(await isLogged(this.#db, this.#job.id, last))) throw new LeaseLost();
  }
}

/** A subagent's events come wrapped in the parent's. */
function isVerbatim({ type, data }: NewEvent): boolean {
  return VERBATIM.includes((data as { event?: NewEvent }).event?.type ?? type);
}

import { EventEmitter } from "node:events";
import type { Connection, Database } from "./database.ts";

const RECONNECT_MS = 1000;

export type Topic = "events" | "cancel" | "calls";

/** Wakes whoever waits on a job or a provider. A notification can be lost, so listeners also look again on a timer. */
export class Notifications {
  readonly #db: Database;
  readonly #topics: Topic[];
  readonly #listeners = new EventEmitter().setMaxListeners(0);
  #connection?: Connection;
  #closed = false;

  private constructor(db: Database, topics: Topic[]) {
    this.#db = db;
    this.#topics = topics;
  }

  /** A process hears only its `topics`, or each event of each job would wake the whole fleet. */
  static async open(db: Database, topics: Topic[]): Promise<Notifications> {
    const notifications = new Notifications(db, topics);
    await notifications.#listen();
    return notifications;
  }

  /** Gives the function that unsubscribes. */
  subscribe(topic: Topic, subject: string, listener: () => void): () => void {
    const name = `pullwright_${topic}:${subject}`;
    this.#listeners.on(name, listener);
    return () => this.#listeners.off(name, listener);
  }

  close(): void {
    this.#closed = true;
    this.#drop();
  }

  async #listen(): Promise<void> {
    const connection = await this.#db.connect();
    this.#connection = connection;
    if (this.#closed) return this.#drop();
    connection.on("notification", ({ channel, payload }) => this.#listeners.emit(`${channel}:${payload}`));
    await connection.query(this.#topics.map((topic) => `LISTEN pullwright_${topic};`).join(""));
    connection.once("error", () => this.#reconnect());
    // Whatever was sent while nobody listened is lost.
    for (const name of this.#listeners.eventNames()) this.#listeners.emit(name);
  }

  #reconnect(): void {
    this.#drop();
    if (!this.#closed) setTimeout(() => this.#listen().catch(() => this.#reconnect()), RECONNECT_MS).unref();
  }

  #drop(): void {
    this.#connection?.release(true);
    this.#connection = undefined;
  }
}

import { EventEmitter } from "node:events";
import { existsSync, mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { ProcessGroup } from "./process-group.ts";

const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
const FLAGS = [
  ...["--headless", "--remote-debugging-pipe", "--no-first-run", "--no-startup-window", "--mute-audio"],
  // Its own sandbox needs rights that ours does not give.
  ...["--no-sandbox", "--no-zygote", "--disable-dev-shm-usage", "--hide-scrollbars", "--password-store=basic"],
  ...["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-gpu-compositing"],
  // Only the page's context is given the proxy, so Chromium's calls home go nowhere and are not reported as refused.
  ...["--no-proxy-server", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  ...["--disable-quic", "--disable-extensions", "--disable-breakpad", "--disable-site-isolation-trials"],
];

export function findChromium(): string | undefined {
  // The system's folders only: the project's code can write to the rest of the PATH.
  const folders = (process.env.PATH ?? "").split(":").filter((folder) => /^\/(?!home\/|workspace|tmp)/.test(folder));
  return NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

/** The DevTools protocol over a pipe: JSON messages, each ended by a NUL. Emits each event with its session. */
export class Chromium extends EventEmitter {
  /** Rejects when the browser ends. */
  readonly failure: Promise<never>;
  readonly #profile = mkdtempSync("/tmp/chromium-");
  readonly #process: ProcessGroup;
  #nextId = 1;

  constructor(program: string) {
    super();
    const env = {
      PATH: process.env.PATH,
      LANG: process.env.LANG,
      TZ: process.env.TZ,
      HOME: this.#profile,
      TMPDIR: this.#profile,
    };
    const args = [...FLAGS, `--user-data-dir=${this.#profile}`];
    this.#process = new ProcessGroup(program, args, ["ignore", "ignore", "pipe", "pipe", "pipe"], env);
    this.failure = this.#process.exited.then((ending) => {
      throw new Error(`Chromium ended (${ending}):\n${this.#process.output}`);
    });
    this.failure.catch(() => {});
    const [, , , input, output] = this.#process.child.stdio;
    input?.on("error", () => {});
    let partial = "";
    (output as Readable)
      .on("error", () => {})
      .setEncoding("utf8")
      .on("data", (chunk: string) => {
        const messages = chunk.split("\0");
        messages[0] = partial + messages[0];
        partial = messages.pop() as string;
        for (const text of messages) {
          const { id, method, params, sessionId, ...answer } = JSON.parse(text);
          if (id) this.emit(`answer ${id}`, answer);
          else this.emit(method, params, sessionId);
        }
      });
  }

  send<Result>(method: string, params: object = {}, sessionId?: string): Promise<Result> {
    const id = this.#nextId++;
    (this.#process.child.stdio[3] as Writable).write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    return new Promise((resolve, reject) =>
      this.once(`answer ${id}`, ({ result, error }) =>
        error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result),
      ),
    );
  }

  async close(): Promise<void> {
    await this.#process.kill();
    await rm(this.#profile, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  }
}

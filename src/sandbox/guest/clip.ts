import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { RunRequest } from "./protocol.ts";

const MAX_SAVED_BYTES = 64 << 20;

/** Holds the two ends of an output of any length, and saves one that does not fit to a file. */
export class Clip {
  readonly #limits: NonNullable<RunRequest["clip"]>;
  #kept = Buffer.alloc(0);
  #savedBytes = 0;

  constructor(limits: NonNullable<RunRequest["clip"]>) {
    this.#limits = limits;
  }

  get kept(): Buffer {
    return this.#kept;
  }

  add(chunk: Buffer): void {
    const { headBytes, tailBytes } = this.#limits;
    const all = Buffer.concat([this.#kept, chunk]);
    const fits = all.length <= headBytes + tailBytes;
    if (!fits) this.#save(this.#savedBytes === 0 ? all : chunk);
    this.#kept = fits ? all : Buffer.concat([all.subarray(0, headBytes), all.subarray(-tailBytes)]);
  }

  #save(bytes: Buffer): void {
    if (this.#savedBytes >= MAX_SAVED_BYTES) return;
    try {
      if (this.#savedBytes === 0) mkdirSync(dirname(this.#limits.path), { recursive: true });
      appendFileSync(this.#limits.path, bytes);
      this.#savedBytes += bytes.length;
    } catch {
      // A full disk must not cost the command its result.
      this.#savedBytes = MAX_SAVED_BYTES;
    }
  }
}

import { Duplex, type Readable, type Writable } from "node:stream";

/** What the host and the guest agree on. They speak HTTP/2 over the guest's stdin and stdout. */
export const PROXY_PORT = 61_080;

export const SESSION_OPTIONS = { maxSessionMemory: 256, settings: { initialWindowSize: 1 << 20 } };
export const SESSION_WINDOW_BYTES = 8 << 20;

/** The first line of a `/run` request. The rest is the command's input, and the response is its output. */
export interface RunRequest {
  command: string;
  cwd: string;
  env: Record<string, string>;
  hasInput: boolean;
  timeoutMs?: number;
  /** Merges stderr into the output, sends only its two ends, and saves a longer one to `path`. */
  clip?: { headBytes: number; tailBytes: number; path: string };
}

/** Sent in the `exit` trailer, as JSON in base64. */
export interface RunExit {
  exitCode: number | null;
  signal: string | null;
  timedOut: boolean;
  outputBytes: number;
  /** The end of it, unless it was merged. */
  stderr: string;
}

/** Resolves with the bytes before `marker`, or the last `keepBytes` of them, and leaves the rest in the stream. */
export function readUntil(stream: Readable, marker: string, keepBytes = Number.POSITIVE_INFINITY): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let seen = Buffer.alloc(0);
    const onClose = (): void => reject(new Error("The stream closed early"));
    const onData = (chunk: Buffer): void => {
      seen = Buffer.concat([seen.subarray(Math.max(0, seen.length - keepBytes)), chunk]);
      const at = seen.indexOf(marker);
      if (at < 0) return;
      stream.pause().off("data", onData).off("close", onClose);
      stream.unshift(seen.subarray(at + marker.length));
      resolve(seen.subarray(0, at));
    };
    stream.on("data", onData).once("close", onClose).resume();
  });
}

export function duplexOf(readable: Readable, writable: Writable): Duplex {
  // Node takes a pair of its own streams, though its types name only web streams.
  return Duplex.from({ readable, writable } as never);
}

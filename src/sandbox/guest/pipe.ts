import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { constants, openSync, readSync, unlinkSync } from "node:fs";
import { Socket } from "node:net";

const BATCH = 24;
const MAX_PIPE_BYTES = 1 << 20;

/** A real pipe. Node's own are sockets, on which `echo > /dev/stderr` fails. */
export interface Pipe {
  reader: Socket;
  /** For the child. The caller closes it. */
  writeFd: number;
  /** Delivers what has been written so far, then discards the rest, so that a background writer lives on. */
  drain(): void;
}

const spare: { readFd: number; writeFd: number }[] = [];

export function openPipe(onData: (chunk: Buffer) => void): Pipe {
  if (spare.length === 0) makePipes();
  const { readFd, writeFd } = spare.pop() as (typeof spare)[number];
  const reader = new Socket({ fd: readFd, writable: false }).on("data", onData).on("error", () => {});
  const drain = (): void => {
    while (reader.read() !== null);
    reader.off("data", onData).resume();
    if (reader.destroyed) return;
    const rest = Buffer.allocUnsafe(MAX_PIPE_BYTES);
    try {
      onData(Buffer.from(rest.subarray(0, readSync(readFd, rest))));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
    }
  };
  return { reader, writeFd, drain };
}

function makePipes(): void {
  const paths = Array.from({ length: BATCH }, () => `/dev/shm/${randomUUID()}`);
  execFileSync("mkfifo", paths);
  for (const path of paths) {
    const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    spare.push({ readFd, writeFd: openSync(path, constants.O_WRONLY) });
    unlinkSync(path);
  }
}

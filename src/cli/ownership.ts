import { once } from "node:events";
import { closeSync, openSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { InputError } from "../domain/errors.ts";

// One process owns a home folder, because the embedded database allows no second. It proves that by listening on a
// socket there: the kernel keeps that true through any crash or pause. A connection to it is an attached command.

const MAX_SOCKET_PATH = 100;

/** What the owner tells a command that attaches. */
export interface Greeting {
  url: string;
  token: string;
  /** Whether the owner is a command, which leaves when it is done, rather than a server. */
  isCommand: boolean;
}

export interface Attachment extends Greeting {
  detach(): void;
}

export interface Ownership {
  /** Greets the commands that have attached, and those that will. */
  announce(greeting: Greeting): void;
  /** Resolves once no command is attached. Later ones wait for `release`, and then start over. */
  drain(): Promise<void>;
  attachedCount(): number;
  release(): Promise<void>;
}

/** Gives nothing if the folder has no owner, or its owner is leaving. */
export async function attach(home: string): Promise<Attachment | undefined> {
  const socket = await dial(home);
  if (!socket) return undefined;
  const lines = createInterface({ input: socket }).on("error", () => {});
  const line = await new Promise<string | void>((resolve) => {
    lines.once("line", resolve);
    socket.once("close", () => resolve());
  });
  return line ? { ...JSON.parse(line), detach: () => socket.destroy() } : undefined;
}

/** Gives nothing if the folder has an owner. */
export async function takeOwnership(home: string): Promise<Ownership | undefined> {
  const attached = new Set<Socket>();
  const waiting = new Set<Socket>();
  let greeting: Greeting | undefined;
  let onDetach = (): void => {};
  const greet = (socket: Socket): void => {
    waiting.delete(socket);
    attached.add(socket);
    socket.write(`${JSON.stringify(greeting)}\n`);
  };
  const server = createServer((socket) => {
    socket.resume().on("error", () => {});
    socket.once("close", () => {
      waiting.delete(socket);
      attached.delete(socket);
      onDetach();
    });
    if (greeting) greet(socket);
    else waiting.add(socket);
  });

  // Clearing a dead owner's socket and listening are two steps, and two newcomers must not interleave them.
  const { default: lockfile } = await import("proper-lockfile");
  const retries = { forever: true, minTimeout: 10, maxTimeout: 200 };
  const unlock = await lockfile.lock(home, { lockfilePath: join(home, "owner.lock"), stale: 5000, retries });
  const address = socketAddress(home);
  try {
    if ((await dial(home))?.destroy()) return void address.close();
    rmSync(join(home, "owner.sock"), { force: true });
    const mask = process.umask(0o077);
    server.listen(address.path);
    process.umask(mask);
    await once(server, "listening");
  } finally {
    await unlock();
  }

  return {
    announce(given) {
      greeting = given;
      for (const socket of waiting) greet(socket);
    },
    async drain() {
      while (attached.size > 0) {
        await new Promise<void>((resolve) => {
          onDetach = resolve;
        });
      }
      greeting = undefined;
    },
    attachedCount: () => attached.size,
    async release() {
      const closed = once(server.close(), "close");
      for (const socket of [...attached, ...waiting]) socket.destroy();
      await closed.finally(address.close);
    },
  };
}

async function dial(home: string): Promise<Socket | undefined> {
  const address = socketAddress(home);
  const socket = connect(address.path).on("error", () => {});
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ECONNREFUSED" || code === "ECONNRESET") return undefined;
    throw new InputError(`Could not ask who owns ${home} (${code}). Run as its owner, or set PULLWRIGHT_HOME.`);
  } finally {
    address.close();
  }
}

/** A socket's path may have only about a hundred bytes. Linux can name a deeper folder by a descriptor. */
function socketAddress(home: string): { path: string; close(): void } {
  const path = join(home, "owner.sock");
  if (process.platform === "win32") return { path: join("\\\\?\\pipe", path), close() {} };
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return { path, close() {} };
  if (process.platform !== "linux")
    throw new InputError(`The path ${home} is too long. Set PULLWRIGHT_HOME to a shorter one.`);
  const descriptor = openSync(home, "r");
  return { path: `/proc/self/fd/${descriptor}/owner.sock`, close: () => closeSync(descriptor) };
}

import { randomUUID } from "node:crypto";
import { type ClientHttp2Session, connect } from "node:http2";
import { PassThrough } from "node:stream";
import pTimeout from "p-timeout";
import { JobFailure } from "../domain/errors.ts";
import { oneLine } from "../domain/text.ts";
import type { Box, BoxSpec, SandboxBackend } from "./backend.ts";
import { duplexOf, readUntil, SESSION_OPTIONS, SESSION_WINDOW_BYTES } from "./guest/protocol.ts";

const RESTARTING = "restarting";
const HANDSHAKE_MS = 30_000;

// The first process of a namespace reaps orphans and cannot be killed from inside, not even by `kill -9 -1`.
// So that is this shell, and it starts a new guest whenever a signal has ended the last.
const SUPERVISOR = `
trap '' INT TERM HUP; ulimit -c 0; ulimit -f "$1"; shift
while :; do "$@"; status=$?; [ $status -gt 128 ] || exit $status; echo ${RESTARTING} >&2; done`;

/** The connection to a box's guest, made again whenever the guest is. */
export class GuestLink {
  readonly box: Box;
  readonly #marker: string;
  readonly #onSession: (session: ClientHttp2Session) => void;
  #session: Promise<ClientHttp2Session>;
  #disconnect: () => void = () => {};
  #stderr = "";

  static async start(
    backend: SandboxBackend,
    spec: BoxSpec,
    onSession: (session: ClientHttp2Session) => void,
  ): Promise<GuestLink> {
    const marker = randomUUID();
    const maxFileKb = String(spec.resources.diskMb * 1024);
    const box = await backend.start(spec, (node, guest) => [
      ...["/usr/bin/env", "-i", "PATH=/usr/bin:/bin", "bash", "--norc", "-c", SUPERVISOR, "supervisor", maxFileKb],
      ...[node, "--disable-wasm-trap-handler", guest, marker],
    ]);
    return new GuestLink(box, marker, onSession);
  }

  private constructor(box: Box, marker: string, onSession: (session: ClientHttp2Session) => void) {
    this.box = box;
    this.#marker = marker;
    this.#onSession = onSession;
    box.stdin.on("error", () => {});
    box.stdout.once("close", () => this.#reconnect());
    box.stderr.on("data", (chunk: Buffer) => {
      this.#stderr = (this.#stderr + chunk).slice(-2000);
      if (chunk.includes(RESTARTING)) this.#reconnect();
    });
    this.#session = this.#connect();
    this.#session.catch(() => {});
  }

  /** Rejects once the box is gone. */
  async session(): Promise<ClientHttp2Session> {
    const awaited = this.#session;
    const [result] = await Promise.allSettled([awaited]);
    if (awaited !== this.#session) return this.session();
    if (result.status === "rejected") throw result.reason;
    return result.value;
  }

  #reconnect(): void {
    this.#disconnect();
    this.#session = this.#connect();
    this.#session.catch(() => {});
  }

  async #connect(): Promise<ClientHttp2Session> {
    const { stdin, stdout } = this.box;
    // Streams of the session's own, because ending a session must not close the box's.
    const readable = stdout.pipe(new PassThrough());
    const writable = new PassThrough();
    let session: ClientHttp2Session | undefined;
    writable.pipe(stdin, { end: false });
    this.#disconnect = () => {
      stdout.unpipe(readable).resume();
      writable.unpipe(stdin);
      (session ?? readable).destroy();
    };
    try {
      if (stdout.destroyed) throw new Error("The stream has closed");
      writable.write(this.#marker);
      await pTimeout(readUntil(readable, this.#marker, this.#marker.length), { milliseconds: HANDSHAKE_MS });
    } catch (cause) {
      const said = oneLine(this.#stderr.slice(-300), 300) || "it gave no reason";
      throw new JobFailure(
        "infra_error",
        `The sandbox stopped answering: ${said}. Its image needs glibc, bash and git.`,
        {
          cause,
        },
      );
    }
    const socket = duplexOf(readable, writable).on("error", () => {});
    session = connect("http://guest", { ...SESSION_OPTIONS, createConnection: () => socket }).on("error", () => {});
    session.once("connect", (connected) => connected.destroyed || connected.setLocalWindowSize(SESSION_WINDOW_BYTES));
    this.#onSession(session);
    return session;
  }
}

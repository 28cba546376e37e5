import { randomBytes } from "node:crypto";
import { constants } from "node:http2";
import { pipeline, Readable, type Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { JobFailure } from "../domain/errors.ts";
import type { SandboxReport } from "../domain/sandbox.ts";
import { MB } from "../domain/size-limits.ts";
import { oneLine, storable } from "../domain/text.ts";
import type { BoxSpec, SandboxBackend, Sidecar, SidecarSpec } from "./backend.ts";
import { type EgressOptions, EgressProxy } from "./egress/proxy.ts";
import { type Trust, trustFor } from "./egress/trust.ts";
import { CA_BUNDLE, KEY_STORE, sandboxEnvironment } from "./environment.ts";
import type { RunExit, RunRequest } from "./guest/protocol.ts";
import { GuestLink } from "./guest-link.ts";
import { STATE, WORKSPACE } from "./layout.ts";

const PLUMBING_TIMEOUT_MS = 10 * 60_000;
/** How long past a command's time limit the guest may stay silent before we give the sandbox up. */
const GRACE_MS = 15_000;
const DISK_CHECK_MS = 3000;

const Exit = z.object({
  exitCode: z.int().nullable(),
  signal: z.string().max(20).nullable(),
  timedOut: z.boolean(),
  outputBytes: z.int(),
  stderr: z.string(),
});
const KILLED: RunExit = { exitCode: null, signal: "SIGKILL", timedOut: false, outputBytes: 0, stderr: "" };

export interface SandboxSpec extends BoxSpec {
  egress: EgressOptions;
  /** Variables and the folder for every command. */
  env: Record<string, string>;
  cwd: string;
  /** Makes every command reject. The owner still calls `destroy`. */
  signal: AbortSignal;
}

export interface CommandOptions {
  cwd?: string;
  env?: Record<string, string>;
  input?: string | Buffer | Readable;
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface ExecResult extends Omit<RunExit, "outputBytes" | "stderr"> {
  /** stdout and stderr together. Of a long one only both ends, with a line that says where the rest is. */
  output: string;
  ms: number;
}

export interface Process {
  stdin: Writable;
  stdout: Readable;
  /** Resolves once `stdout` has been read to its end. */
  exit: Promise<RunExit>;
}

/** One of our own commands failed, or gave more output than it may. */
export class CommandError extends Error {}
export class OutputLimitError extends CommandError {}

/** Runs commands in a box. The guest shares the box with the agent, so its answers are bounded and parsed. */
export class Sandbox {
  readonly report: SandboxReport;
  readonly egress: EgressProxy;
  readonly cwd: string;
  readonly #link: GuestLink;
  readonly #env: Record<string, string>;
  readonly #end = new AbortController();
  readonly #signal: AbortSignal;
  #destroyed?: Promise<void>;

  static async start(backend: SandboxBackend, spec: SandboxSpec): Promise<Sandbox> {
    spec.signal.throwIfAborted();
    const egress = new EgressProxy(spec.egress);
    const trust = await trustFor(spec.egress.policy);
    const link = await GuestLink.start(backend, spec, (session) => egress.serve(session));
    const sandbox = new Sandbox(backend, spec, link, egress, trust);
    try {
      const write = `mkdir -p ${STATE} && head -c ${trust.keyStore.length} > ${KEY_STORE} && cat > ${CA_BUNDLE}`;
      await sandbox.capture(write, { input: Buffer.concat([trust.keyStore, Buffer.from(trust.pem)]) });
    } catch (error) {
      await sandbox.destroy();
      throw error;
    }
    return sandbox;
  }

  private constructor(backend: SandboxBackend, spec: SandboxSpec, link: GuestLink, egress: EgressProxy, trust: Trust) {
    const { mode, image } = spec;
    this.report = { kind: backend.kind, mode, image: image.name, imageId: image.id, limitsBy: link.box.limitsBy };
    this.egress = egress;
    this.cwd = spec.cwd;
    this.#link = link;
    this.#env = { ...sandboxEnvironment(image, trust), ...spec.env };
    this.#signal = AbortSignal.any([spec.signal, this.#end.signal]);
    this.#watchDisk(spec.resources.diskMb).catch(() => {});
  }

  /** Aborts when the sandbox can run no more commands. */
  get ended(): AbortSignal {
    return this.#signal;
  }

  /** Runs a command for a person or a model to read. A failure is a result, not an error. */
  async exec(
    command: string,
    options: CommandOptions & { timeoutMs: number; keepBytes?: number },
  ): Promise<ExecResult> {
    const started = performance.now();
    const { keepBytes = 8000 } = options;
    const headBytes = Math.floor(keepBytes / 4);
    const clip = { headBytes, tailBytes: keepBytes - headBytes, path: `/tmp/output/${randomBytes(3).toString("hex")}` };
    const { bytes, exit } = await this.#collect(command, options, keepBytes, clip);
    const omitted = exit.outputBytes - bytes.length;
    const gap = `\n[${omitted} bytes left out; search the whole output in ${clip.path}]\n`;
    const output = omitted > 0 ? bytes.subarray(0, headBytes) + gap + bytes.subarray(headBytes) : String(bytes);
    const { exitCode, signal, timedOut } = exit;
    return { exitCode, signal, timedOut, output: storable(output), ms: Math.round(performance.now() - started) };
  }

  /** Runs one of our own commands for its exact stdout. Throws a `CommandError` unless it succeeds. */
  async capture(command: string, options: CommandOptions & { maxBytes?: number } = {}): Promise<Buffer> {
    const { maxBytes = 16 * MB, ...rest } = options;
    const { bytes, exit } = await this.#collect(
      command,
      { cwd: "/", timeoutMs: PLUMBING_TIMEOUT_MS, ...rest },
      maxBytes,
    );
    if (exit.exitCode !== 0) throw new CommandError(oneLine(exit.stderr.slice(-500), 500) || describeExit(exit));
    return bytes;
  }

  /** Starts a command whose streams the caller drives, such as a server that speaks over stdio. */
  spawn(command: string, options: Omit<CommandOptions, "input"> = {}): Promise<Process> {
    return this.#open(command, options, true);
  }

  /** Starts an image on this sandbox's loopback. It ends with the sandbox. */
  startSidecar(spec: SidecarSpec): Promise<Sidecar> {
    const { startSidecar } = this.#link.box;
    if (!startSidecar) throw new Error("This backend runs no images");
    return startSidecar(spec);
  }

  /** Keeps the workspace and home for other sandboxes to start from. Only `destroy` may follow. */
  async snapshot(): Promise<{ id: string; bytes: number }> {
    const bytes = await this.#link.box.diskBytes();
    return { id: await this.#link.box.snapshot(), bytes };
  }

  /** Resolves after every process has exited. Safe to repeat. */
  destroy(): Promise<void> {
    this.#end.abort(new Error("The sandbox was destroyed"));
    this.egress.close();
    this.#destroyed ??= this.#link.box.destroy();
    return this.#destroyed;
  }

  async #collect(
    command: string,
    { input, ...options }: CommandOptions,
    maxBytes: number,
    clip?: RunRequest["clip"],
  ): Promise<{ bytes: Buffer; exit: RunExit }> {
    const { stdin, stdout, exit } = await this.#open(command, options, input !== undefined, clip);
    if (input instanceof Readable) pipeline(input, stdin, () => {});
    else stdin.end(input);
    const chunks: Buffer[] = [];
    let size = 0;
    stdout.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > maxBytes) stdout.destroy();
      else chunks.push(chunk);
    });
    const result = await exit;
    if (size > maxBytes) throw new OutputLimitError(`The output is larger than ${maxBytes} bytes`);
    return { bytes: Buffer.concat(chunks), exit: result };
  }

  async #open(
    command: string,
    options: CommandOptions,
    hasInput: boolean,
    clip?: RunRequest["clip"],
  ): Promise<Process> {
    const { cwd = this.cwd, timeoutMs } = options;
    const signals = options.signal ? [this.#signal, options.signal] : [this.#signal];
    const throwIfAborted = (): void => signals.find((signal) => signal.aborted)?.throwIfAborted();
    throwIfAborted();
    const session = await this.#link.session();
    throwIfAborted();
    const request: RunRequest = { command, cwd, env: { ...this.#env, ...options.env }, hasInput, timeoutMs, clip };
    const stream = session.request({ ":method": "POST", ":path": "/run" }).on("error", () => {});
    stream.write(`${JSON.stringify(request)}\n`);

    const cancel = (): void => void stream.destroy();
    const giveUp = (): void =>
      this.#end.abort(new JobFailure("infra_error", "The sandbox froze while it ran a command. Retry the job."));
    const deadline = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs + GRACE_MS);
    for (const signal of signals) signal.addEventListener("abort", cancel);
    let trailer: string | undefined;
    stream.once("trailers", (trailers) => {
      trailer = String(trailers.exit);
    });
    // The command may end without reading all of its input.
    stream.once("end", () => stream.close(constants.NGHTTP2_NO_ERROR));
    const exit = new Promise((resolve) => stream.once("close", resolve)).then(async (): Promise<RunExit> => {
      clearTimeout(deadline);
      for (const signal of signals) signal.removeEventListener("abort", cancel);
      throwIfAborted();
      if (trailer) return Exit.parse(JSON.parse(Buffer.from(trailer, "base64").toString()));
      // No trailer: the guest was killed with the command. This rejects unless a new one has taken its place.
      await this.#link.session();
      return KILLED;
    });
    exit.catch(() => {});
    return { stdin: stream, stdout: stream, exit };
  }

  /** Neither backend can set a quota on an ordinary file system. */
  async #watchDisk(diskMb: number): Promise<void> {
    for (let waitMs = DISK_CHECK_MS; ;) {
      await sleep(waitMs, undefined, { signal: this.#signal, ref: false });
      const started = performance.now();
      if ((await this.#link.box.diskBytes().catch(() => 0)) > diskMb * MB) break;
      waitMs = Math.max(DISK_CHECK_MS, 30 * (performance.now() - started));
    }
    const reason = `The sandbox wrote more than its ${diskMb} MB of disk. Raise sandbox.diskMb if ${WORKSPACE} needs more.`;
    this.#end.abort(new JobFailure("limit_reached", reason));
    await this.destroy();
  }
}

export function describeExit({
  exitCode,
  signal,
  timedOut,
}: Pick<RunExit, "exitCode" | "signal" | "timedOut">): string {
  if (timedOut) return "timed out";
  return signal ? `killed by ${signal}` : `exit code ${exitCode}`;
}

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import type { ServerHttp2Stream } from "node:http2";
import { Clip } from "./clip.ts";
import { openPipe } from "./pipe.ts";
import { type RunExit, type RunRequest, readUntil } from "./protocol.ts";

const STDERR_BYTES = 4000;

/** Serves one command. It is over when its shell exits, whatever that left running in the background. */
export async function run(stream: ServerHttp2Stream): Promise<void> {
  const request: RunRequest = JSON.parse(String(await readUntil(stream, "\n")));
  const exit: RunExit = { exitCode: null, signal: null, timedOut: false, outputBytes: 0, stderr: "" };
  stream.respond({ ":status": 200 }, { waitForTrailers: true });
  stream.once("wantTrailers", () =>
    stream.sendTrailers({ exit: Buffer.from(JSON.stringify(exit)).toString("base64") }),
  );

  const clip = request.clip && new Clip(request.clip);
  const onOutput = (chunk: Buffer): void => {
    exit.outputBytes += chunk.length;
    if (clip) clip.add(chunk);
    else if (!stream.destroyed && !stream.write(chunk)) output.reader.pause();
  };
  const onError = (chunk: Buffer): void => {
    exit.stderr = (exit.stderr + chunk).slice(-STDERR_BYTES);
  };
  const output = openPipe(onOutput);
  const errors = clip ? output : openPipe(onError);
  stream.on("drain", () => output.reader.resume());

  const pipes = new Set([output, errors]);
  try {
    const child = spawn("bash", ["--norc", "-c", request.command], {
      cwd: request.cwd,
      env: request.env,
      // Its own session: no terminal to wait on, and one group to kill.
      detached: true,
      stdio: [request.hasInput ? "pipe" : "ignore", output.writeFd, errors.writeFd],
    });
    await supervise(child, stream, request, exit);
  } catch (error) {
    exit.exitCode = 126;
    (clip ? onOutput : onError)(Buffer.from(`Could not start the command in ${request.cwd}: ${error}\n`));
  }
  for (const pipe of pipes) {
    pipe.drain();
    closeSync(pipe.writeFd);
  }
  stream.unpipe().resume().end(clip?.kept);
}

async function supervise(
  child: ChildProcess,
  stream: ServerHttp2Stream,
  { timeoutMs }: RunRequest,
  exit: RunExit,
): Promise<void> {
  const killGroup = (): void => {
    try {
      process.kill(-(child.pid as number), "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
  };
  const onTimeout = (): void => {
    exit.timedOut = true;
    killGroup();
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(onTimeout, timeoutMs);
  stream.once("close", killGroup);
  if (child.stdin) stream.pipe(child.stdin).on("error", () => stream.resume());
  try {
    [exit.exitCode, exit.signal] = await once(child, "exit");
  } finally {
    clearTimeout(timer);
    stream.off("close", killGroup);
  }
}

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";

const KEPT_CHARS = 2000;

/** A program with all that it starts, and the end of what it prints. */
export class ProcessGroup {
  readonly child: ChildProcess;
  /** Gives the exit code, or the signal or error that stood in its place. */
  readonly exited: Promise<unknown>;
  output = "";

  constructor(program: string, args: string[], stdio: StdioOptions, env = process.env) {
    this.child = spawn(program, args, { stdio, env, detached: true });
    this.exited = new Promise((resolve) =>
      this.child.once("error", resolve).once("exit", (code, signal) => resolve(code ?? signal)),
    );
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.on("data", (chunk) => {
        this.output = (this.output + chunk).slice(-KEPT_CHARS);
      });
    }
  }

  async kill(): Promise<void> {
    try {
      process.kill(-(this.child.pid as number), "SIGKILL");
    } catch {
      // It has ended by itself.
    }
    await this.exited;
  }
}

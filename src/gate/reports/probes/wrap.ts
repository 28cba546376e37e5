// Runs `go` or `cargo` for the shim, and reads the results of its tests from the output as that passes.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import { watchCargo } from "./cargo.ts";
import { watchGo } from "./go.ts";
import { withdraw } from "./recorder.ts";

export interface Watch {
  args: string[];
  /** Whether stderr is read too, in order with stdout. */
  joinsStreams?: boolean;
  /** Gives what to print in the line's place. */
  onLine(line: string): string;
  onEnd(): void;
}

const [program, ...args] = process.argv.slice(2) as [string, ...string[]];
process.env.NODE_OPTIONS = process.env.PULLWRIGHT_NODE_OPTIONS;
delete process.env.PULLWRIGHT_NODE_OPTIONS;
const watch = basename(program) === "go" ? watchGo(args) : watchCargo(args);
if (watch) withdraw();

const child = spawn(
  "bash",
  ["-c", `exec "$0" "$@"${watch?.joinsStreams ? " 2>&1" : ""}`, program, ...(watch?.args ?? args)],
  {
    stdio: ["inherit", watch ? "pipe" : "inherit", "inherit"],
  },
);
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
process.stdout.on("error", () => {});
if (watch && child.stdout) {
  createInterface({ input: child.stdout, crlfDelay: Infinity }).on("line", (line) => {
    const shown = watch.onLine(line);
    if (shown) process.stdout.write(shown);
  });
}
// A server that a test left running may hold the pipe open for ever.
child.once("exit", () => setTimeout(() => child.stdout?.destroy(), 2000).unref());
child.once("close", (code, signal) => {
  if (!signal) watch?.onEnd();
  process.exitCode = code ?? 128 + constants.signals[signal as NodeJS.Signals];
});

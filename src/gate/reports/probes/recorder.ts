// Probes run inside the sandbox, in the test runner's own process or around it. They may never make it fail.
import fs from "node:fs";
import type { TestResult } from "../../../domain/check.ts";
import type { Line } from "../records.ts";

export const FOLDER = __dirname;
/** As in domain/check.ts, which would bring zod with it. */
export const WHOLE_FILE: typeof import("../../../domain/check.ts").WHOLE_FILE = "(whole file)";

// Taken before a test can mock them.
const { openSync, readFileSync, writeSync } = fs;
const { stringify } = JSON;
const { now } = Date;
let opened = 0;
let hasWithdrawn = false;

export type Recorder = (line: Line) => void;

/** Each line is written at once, so that what came before a crash is kept. */
export function begin(runner: string, file?: string): Recorder {
  let descriptor: number | undefined;
  const record = quietly((line: Line) => {
    descriptor ??= openSync(`${FOLDER}/records/${now()}-${process.pid}-${opened++}`, "a");
    writeSync(descriptor, `${stringify(line)}\n`);
  });
  record({ begin: runner, file });
  return record;
}

export function quietly<Args extends unknown[]>(action: (...args: Args) => void): (...args: Args) => void {
  return (...args) => {
    try {
      action(...args);
    } catch {
      // The results are then missing, which the worker notices.
    }
  };
}

/** The tests of a rerun, with absolute paths. */
export function wantedTests(): TestResult[] | undefined {
  try {
    return JSON.parse(readFileSync(`${FOLDER}/only.json`, "utf8"));
  } catch {
    return undefined;
  }
}

/** Whether a runner that shows itself now was started by a test. */
export function isNested(): boolean {
  return hasWithdrawn;
}

/** For a script that runs one suite after another. */
export function rejoin(): void {
  hasWithdrawn = false;
}

/** Tests get the environment that they would have had, and a runner that one of them starts is not counted. */
export function withdraw(): void {
  const { env } = process;
  hasWithdrawn = true;
  const parts = { PATH: ":", PYTHONPATH: ":", NODE_OPTIONS: " " };
  for (const [name, separator] of Object.entries(parts)) {
    const rest = env[name]?.split(separator).filter((part) => !part.includes(FOLDER));
    if (rest?.join("")) env[name] = rest.join(separator);
    else delete env[name];
  }
}

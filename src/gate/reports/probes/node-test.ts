import type EventEmitter from "node:events";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { whoExited } from "./exit.ts";
import { begin, isNested, quietly, type Recorder, WHOLE_FILE, wantedTests, withdraw } from "./recorder.ts";

interface TestEvent {
  name: string;
  nesting: number;
  file?: string;
  skip?: unknown;
  todo?: unknown;
  details?: { type?: string; error?: { failureType?: string } };
}

/** Set in a process that `node --test` started for one file. Its parent has the results, but not how it ended. */
let testFile: { isRunning: boolean } | undefined;
let isWatching = false;

export function watchTestFile(file: string): void {
  const wanted = wantedTests();
  withdraw();
  if (wanted && !wanted.some((test) => test.file === file)) process.exit(0);
  const record = begin("node:test", file);
  const state = { isRunning: false };
  let hasDrained = false;
  testFile = state;
  process.once("beforeExit", () => {
    hasDrained = true;
  });
  process.once(
    "exit",
    quietly((code: number) => {
      // The parent reports a failing exit by itself. A test file may end itself, to be rid of open handles.
      const caller = hasDrained || code !== 0 ? "main script" : whoExited();
      if (caller === "project" || (caller === "other" && state.isRunning)) return;
      if (code === 0 && isPlainScript(file)) record({ name: WHOLE_FILE, file, status: "passed", suite: false });
      record({ end: true });
    }),
  );
}

/** Node passes every file that exits with 0, helpers and empty ones too. Only a script that asserts is a test. */
function isPlainScript(file: string): boolean {
  const source = readFileSync(file, "utf8");
  return !isWatching && /\b(assert|expect|should|throw)\b/.test(source) && !/\bexports?\b|node:test/.test(source);
}

export function watchNodeTest(stream: EventEmitter): void {
  if (isWatching) return;
  const state = testFile;
  if (state) {
    stream.once("test:enqueue", () => {
      state.isRunning = true;
    });
    stream.on("test:plan", ({ nesting }: TestEvent) => {
      if (nesting === 0) state.isRunning = false;
    });
  } else if (!isNested()) recordResults(stream);
  isWatching = true;
}

function recordResults(stream: EventEmitter): void {
  const names: string[] = [];
  let isParent = false;
  let recorder: Recorder | undefined;
  // Not at once: a helper may load node:test for its mocks alone.
  const record: Recorder = (line) => {
    recorder ??= begin("node:test");
    recorder(line);
  };
  const on = (type: string, listener: (event: TestEvent) => void): unknown => stream.on(type, quietly(listener));
  const onResult = (event: TestEvent, hasFailed: boolean): void => {
    const { name, nesting, file, details } = event;
    const isOwnFailure = hasFailed && details?.error?.failureType !== "subtestsFailed";
    if (details?.type === "suite" && !isOwnFailure) return;
    const isSkipped = [event.todo, !hasFailed && event.skip].some((mark) => mark !== undefined && mark !== false);
    const status = isSkipped ? "skipped" : hasFailed ? "failed" : "passed";
    const suite = details?.type === "suite";
    if (!isFile(event)) record({ name: [...names.slice(0, nesting), name].join(" > "), file, status, suite });
    else if (isOwnFailure) record({ name: WHOLE_FILE, file: resolve(name), status });
  };
  on("test:enqueue", (event) => {
    recorder ??= begin("node:test");
    // A parent must pass the probe on to the processes that it starts for its files.
    isParent ||= isFile(event);
    if (!isParent && !isNested()) withdraw();
  });
  on("test:start", ({ name, nesting }) => {
    names[nesting] = name;
  });
  on("test:pass", (event) => onResult(event, false));
  on("test:fail", (event) => onResult(event, true));
  let hasEnded = false;
  on("test:plan", ({ nesting }) => {
    hasEnded ||= nesting === 0;
  });
  process.once("exit", () => {
    if (hasEnded && (recorder || process.execArgv.includes("--test"))) record({ end: true });
  });
}

function isFile({ name, nesting, file }: TestEvent): boolean {
  return nesting === 0 && (file ? resolve(name) === file : name.startsWith("/"));
}

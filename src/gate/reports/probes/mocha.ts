import type EventEmitter from "node:events";
import type { TestResult } from "../../../domain/check.ts";
import { whoExited } from "./exit.ts";
import { begin, isNested, quietly, type Recorder, rejoin, wantedTests, withdraw } from "./recorder.ts";

interface Runnable {
  title: string;
  type?: string;
  file?: string;
  parent?: Runnable;
  titlePath?(): string[];
}

interface Suite extends Runnable {
  root?: boolean;
  suites: Suite[];
  tests: Runnable[];
}

let expected: Recorder | undefined;

/** Mocha loads the tests before it makes a runner, and code can end the process there too. */
export function expectMocha(): void {
  if (process.argv.some((arg) => /^(--version|-V|--help|-h)$/.test(arg))) return;
  expected = begin("mocha");
  process.once(
    "exit",
    quietly(() => whoExited() === "project" || expected?.({ end: true })),
  );
}

export function watchMocha(runner: EventEmitter & { suite?: Suite }): void {
  runner.once(
    "start",
    quietly(() => {
      if (!runner.suite?.root || isNested() || process.env.MOCHA_WORKER_ID) return;
      const record = expected ?? begin("mocha");
      expected = undefined;
      const wanted = wantedTests();
      if (wanted) keepOnly(runner.suite, new Set(wanted.map((test) => test.file)));
      withdraw();
      let hasEnded = false;
      const on = (event: string, status: TestResult["status"]): unknown =>
        runner.on(
          event,
          quietly(
            (test: Runnable) =>
              hasEnded ||
              record({ name: titlesOf(test).join(" > "), file: fileOf(test), status, suite: test.type === "hook" }),
          ),
        );
      on("pass", "passed");
      on("fail", "failed");
      on("pending", "skipped");
      runner.once("end", () => {
        hasEnded = true;
        record({ end: true });
        rejoin();
      });
    }),
  );
}

function keepOnly(suite: Suite, files: Set<string | undefined>): void {
  suite.tests = suite.tests.filter((test) => files.has(fileOf(test)));
  for (const child of suite.suites) keepOnly(child, files);
}

function titlesOf(test: Runnable): string[] {
  return (test.titlePath?.() ?? [...(test.parent ? titlesOf(test.parent) : []), test.title]).filter(Boolean);
}

function fileOf(test: Runnable): string | undefined {
  return test.file ?? (test.parent && fileOf(test.parent));
}

import type EventEmitter from "node:events";
import type { TestResult } from "../../../domain/check.ts";
import { whoExited } from "./exit.ts";
import { onRequire } from "./modules.ts";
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
  bail(): boolean;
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
    quietly(() => whoExited() === "project" || expected?.({ end: true, unused: true })),
  );
  // Up to Mocha 5, a runner is an emitter that never says so.
  onRequire<{ prototype?: { run?(...args: unknown[]): unknown } } | undefined>((request, loaded) => {
    const prototype = request === "./runner" ? loaded?.prototype : undefined;
    const run = prototype?.run;
    if (prototype && run) {
      prototype.run = function (this: EventEmitter, ...args) {
        watchMocha(this);
        return run.apply(this, args);
      };
    }
    return loaded;
  });
}

export function watchMocha(runner: EventEmitter & { suite?: Suite; failures?: number }): void {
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
      runner.once(
        "end",
        quietly(() => {
          hasEnded = true;
          // Bailing hides the failures behind the first.
          if (!(runner.failures && runner.suite && bails(runner.suite))) record({ end: true });
          rejoin();
        }),
      );
    }),
  );
}

function bails(suite: Suite): boolean {
  return suite.bail() || suite.suites.some(bails);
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

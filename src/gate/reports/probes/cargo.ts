import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { TestResult } from "../../../domain/check.ts";
import { begin, wantedTests } from "./recorder.ts";
import type { Watch } from "./wrap.ts";

const STATUSES = { ok: "passed", FAILED: "failed", ignored: "skipped" } as const;
const RUNS_NO_TESTS = /^(--no-run|--list|--help|-h|--message-format.*|--format=(json|junit)|json|junit)$/;
/** As custom harnesses print a test. */
const PADDED = /^test (.+?) +\.\.\. (.*)$/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes begin with one
const COLOUR = /\x1b(\[[\d;]*m|\(B)/g;

/** Stable Rust has no machine-readable test output, so this reads the text, and holds it to the totals. */
export function watchCargo(given: string[]): Watch | undefined {
  const takesValue = /^(--color|--config|-Z|-C)$/;
  const at = given.findIndex((arg, index) => !/^[-+]/.test(arg) && !takesValue.test(given[index - 1] ?? ""));
  if (!/^t(est)?$/.test(given[at] ?? "") || given.some((arg) => RUNS_NO_TESTS.test(arg))) return undefined;

  const record = begin("cargo test");
  let target: { scope: string; file?: string } = { scope: "" };
  let binary: { tests: Map<string, TestResult["status"]>; isListing: boolean; open?: string } | undefined;

  function finish(totals?: number[]): void {
    if (!binary) return;
    for (const [name, status] of binary.tests) {
      // A documentation test is named for its line, which any edit above it moves.
      const [, file, item] = /^(\S+\.\w+) - (.*?) ?\(line \d+\)/.exec(name) ?? [];
      const place = file ? { scope: `${target.scope} ${file}`, file: ownFile(file) } : target;
      record({ name: file ? item || "(module)" : name, ...place, status });
    }
    if (!totals) record({ cutShortIn: target.scope });
    else {
      const statuses = [...binary.tests.values()];
      const counts = Object.values(STATUSES).map((status) => statuses.filter((each) => each === status).length);
      if (String(counts) !== String(totals))
        record({ problem: `cargo test's totals for ${target.scope} do not match its list.` });
    }
    binary = undefined;
  }

  function read(line: string): void {
    const [, source, crate, documented] =
      /^ +(?:Running (?:unittests )?(?:(\S+) \()?\S*?([^/\s]+)-[\da-f]{16}\)?|Doc-tests (\S+))$/.exec(line) ?? [];
    const totals = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored/.exec(line);
    if (crate || documented) {
      finish();
      target = crate
        ? { scope: `${crate} ${source ?? ""}`.trim(), file: ownFile(source) }
        : { scope: `${documented} doc` };
    } else if (totals) finish(totals.slice(1).map(Number));
    else if (!binary && /^running \d+ tests?$/.test(line)) binary = { tests: new Map(), isListing: true };
    // What follows is the tests' own output.
    else if (binary && /^(failures|successes):$/.test(line)) binary.isListing = false;
    else if (binary?.isListing) {
      // With --nocapture, a test's own output comes between its name and its result.
      const [, name, rest = line] = /test (\S+(?: - .*?)?) \.\.\. (.*)$/.exec(line) ?? PADDED.exec(line) ?? [];
      // trybuild prints lines of the same shape for the files that one test compiles.
      if (/^\S+\.rs( \[.*\])?$/.test(name ?? "")) return;
      if (name) binary.open = name.replace(/ - should panic$/, "");
      const word = /^(ok|FAILED|ignored)\b|(ok|FAILED)$/.exec(rest);
      if (binary.open && word) binary.tests.set(binary.open, STATUSES[(word[1] ?? word[2]) as keyof typeof STATUSES]);
      if (word?.[0] === rest) binary.open = undefined;
    }
  }

  return {
    args: argumentsFor(given, at),
    joinsStreams: true,
    onLine(line) {
      read(line.slice(0, 4000).replace(COLOUR, ""));
      return `${line}\n`;
    },
    onEnd() {
      finish();
      record({ end: true });
    },
  };
}

/** Quiet output names no test, and stopping at the first failing target would hide the failures behind it. */
function argumentsFor(given: string[], at: number): string[] {
  const names = wantedTests()?.map(({ name, id }) => (id.includes(" doc ") ? "" : name));
  const only = names?.every(Boolean) && !given.includes("--") ? ["--", ...names] : [];
  const args = given.flatMap((arg, index) => {
    if (/^(-q|--quiet|--no-fail-fast)$/.test(arg)) return [];
    if (index === at) return [arg, "--no-fail-fast"];
    return arg.replace(/^(--format=)?terse$/, "$1pretty");
  });
  return [...args, ...only];
}

/** Cargo gives paths from the crate, which in a workspace is not where it runs. */
function ownFile(path: string | undefined): string | undefined {
  return path && existsSync(path) ? resolve(path) : undefined;
}

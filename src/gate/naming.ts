import { type CheckRun, type TestResult, WHOLE_FILE } from "../domain/check.ts";
import { oneLine } from "../domain/text.ts";

const MAX_NAMED = 5;

/** Names come from the sandbox and from the change, so they are cut and made plain. */
export function listed(names: string[]): string {
  const distinct = [...new Set(names)];
  const rest = distinct.length > MAX_NAMED ? ` and ${distinct.length - MAX_NAMED} more` : "";
  const shown = distinct.slice(0, MAX_NAMED).map((name) => oneLine(name, 120));
  return `${shown.join(", ")}${rest}`;
}

export function listedTests(tests: Pick<TestResult, "id" | "name" | "file">[]): string {
  return listed(tests.map(({ id, name, file }) => (name === WHOLE_FILE ? (file ?? id) : `"${name}"`)));
}

/** A test's own title, without its suites and parameters. */
export function titleOf(name: string): string {
  return (name.split(" > ").at(-1) ?? name).replace(/^(\w+)\[.*$/s, "$1");
}

export function endingOf({ timedOut, exitCode }: Pick<CheckRun, "timedOut" | "exitCode">): string {
  if (timedOut) return "timed out";
  return exitCode === null ? "killed" : `exit code ${exitCode}`;
}

export function commandEnding(run: CheckRun): string {
  return `${oneLine(run.command, 60)}: ${endingOf(run)}`;
}

import { createHash } from "node:crypto";
import type { CheckRun } from "../domain/check.ts";
import { JobFailure } from "../domain/errors.ts";
import type { Reach } from "./change/reach.ts";
import type { Trial } from "./trial.ts";

/** Raise it when a stored baseline would be read differently, as when the ids of tests change. */
const FORMAT = 1;

const NOT_FOUND =
  /(?:^|: )([\w.+-]+): (?:command not found|not found|No such file or directory)$|: No module named (\w+)$/gm;
const RUNNERS =
  /^(node|npm|npx|pnpm|yarn|python[\d.]*|pytest|tox|go|cargo|mvn|gradle|java|make|jest|vitest|mocha|bats)$/;

export function baselineKey(...parts: unknown[]): string {
  return createHash("sha256")
    .update(JSON.stringify([FORMAT, ...parts]))
    .digest("hex");
}

/** A run that was cut off, or lacked a program, says more of the machine than of the commit. */
export function isWorthKeeping({ checks }: Trial): boolean {
  return checks.every(({ exitCode, passed, output }) => exitCode !== null && (passed || output.search(NOT_FOUND) < 0));
}

/**
 * No change can mend a check whose program is not there, so the job ends before it spends more.
 * A path that is missing is another matter: it may be the file that the task asks for.
 */
export function requireRunner(run: CheckRun, { tools, programs }: Reach): void {
  const missing = [...run.output.matchAll(NOT_FOUND)].find(([line, program, module]) => {
    if (module)
      return programs.has(module) && /^(pytest|tox|nox|nose2?|coverage|mypy|ruff|flake8|pylint|black)$/.test(module);
    const isExit127 = run.exitCode === 127 || /Error 127\b/.test(run.output) || line.endsWith("not found");
    return isExit127 && (tools.has(program ?? "") || RUNNERS.test(program ?? ""));
  });
  if (!missing) return;
  const what = `The check "${run.name}" cannot run: ${missing[1] ?? missing[2]} is not installed`;
  throw new JobFailure(
    "setup_failed",
    `${what}. Install it in "setup" (--setup) or the image, or correct the command.`,
  );
}

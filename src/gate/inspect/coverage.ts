import type { ChangedFile } from "../change/roles.ts";
import { restoring } from "../change/variants.ts";
import { failuresOf, type Settled } from "../trial.ts";

/** As Jest, Vitest, c8, nyc, node:test, pytest-cov and coverage.py say it. */
const LOW_COVERAGE =
  /coverage.{0,80} (not met|does not meet|not reached)|Coverage failure: total of|threshold for \w+ .{0,20}not met/i;

/** The base's tests cannot cover new code. The change's own have met the threshold, which must still be the base's. */
export function lacksOnlyCoverage(run: Settled, files: ChangedFile[]): boolean {
  const keepsHarness = files.every((file) => [file.after, file.after?.text].includes(restoring("harness")(file)));
  const hasPassedAll = !!run.tests?.length && failuresOf(run).length === 0 && !run.endedEarly && !run.timedOut;
  return keepsHarness && hasPassedAll && LOW_COVERAGE.test(run.output);
}

import { z } from "zod";
import { type CiRun, type Happening, type Ignored, ignored } from "../../domain/forge-events.ts";
import { STATUS_CONTEXT } from "../forge.ts";
import { reader } from "./dialect.ts";

const PASSED = ["success"];
const FAILED = ["failure", "failed", "error", "timed_out"];

/** A run that was cancelled, skipped or is not over says nothing about the code. */
export function ciResult(conclusion: string, run: Omit<CiRun, "passed">): Happening | Ignored {
  if (run.workflow === STATUS_CONTEXT) return ignored("It is our own status.");
  if (![...PASSED, ...FAILED].includes(conclusion))
    return ignored(`The run has neither passed nor failed (${conclusion || "not over"}).`);
  return { kind: "ci", run: { ...run, passed: PASSED.includes(conclusion) } };
}

export const readPush = reader({ ref: z.string() }, ({ ref }) =>
  ref.startsWith("refs/heads/")
    ? { kind: "push", branch: ref.slice("refs/heads/".length) }
    : ignored("It is not a push to a branch."),
);

export function otherAction(action: string): Ignored {
  return ignored(`Nothing follows from the action "${action}".`);
}

import type { FailedOutcome } from "./outcome.ts";

/** The caller can mend this. The message names the cause and the fix, and is shown without a stack. */
export class InputError extends Error {}

export class NotFoundError extends InputError {}

/** The request is well formed, but the state of things does not allow it. */
export class ConflictError extends InputError {}

/** Ends a job. The message becomes the receipt's `reason`. */
export class JobFailure extends Error {
  readonly outcome: FailedOutcome | "budget_spent";

  constructor(outcome: FailedOutcome | "budget_spent", reason: string, options?: ErrorOptions) {
    super(reason, options);
    this.outcome = outcome;
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The innermost cause, which is where network libraries keep the part worth reading. */
export function rootMessageOf(error: unknown): string {
  return error instanceof Error && error.cause ? rootMessageOf(error.cause) : messageOf(error);
}

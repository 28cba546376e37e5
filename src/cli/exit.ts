import { InputError, messageOf } from "../domain/errors.ts";
import type { Status } from "../domain/outcome.ts";
import { printable } from "../domain/text.ts";

export const EXIT = { ok: 0, failed: 1, usage: 2, awaitingApproval: 3 };

export function exitCodeOf(status: Status): number {
  if (status === "awaiting_approval") return EXIT.awaitingApproval;
  return status === "succeeded" || status === "skipped" ? EXIT.ok : EXIT.failed;
}

/** Prints an error for a person, and gives the exit code. */
export async function reportError(error: unknown): Promise<number> {
  const { ApiError } = await import("../client/client.ts");
  const isUsage = error instanceof InputError || (error instanceof ApiError && error.status < 500);
  process.stderr.write(`pullwright: ${printable(messageOf(error))}\n`);
  if (process.env.PULLWRIGHT_LOG === "debug") console.error(error);
  return isUsage ? EXIT.usage : EXIT.failed;
}

import type { Limits } from "../domain/agent.ts";
import { JobFailure } from "../domain/errors.ts";
import type { Progress } from "../domain/receipt.ts";
import { formatCost, plural } from "../domain/text.ts";

/** Holds a model whose price is unknown, and which a limit on money therefore cannot. */
const UNPRICED_TOKEN_LIMIT = 5_000_000;

/** Called before each request. The receipt counts all attempts, and so do the limits. */
export function checkLimits({ usage }: Progress, limits: Limits): void {
  const tokenLimit = limits.tokens ?? (usage.costUsd === null ? UNPRICED_TOKEN_LIMIT : Number.POSITIVE_INFINITY);
  if (usage.steps >= limits.steps) throw reached(plural(limits.steps, "step"), "steps");
  if (usage.knownCostUsd >= limits.costUsd) throw reached(formatCost(limits.costUsd), "costUsd");
  if (usage.inputTokens + usage.outputTokens >= tokenLimit) throw reached(plural(tokenLimit, "token"), "tokens");
}

/** Runs `work` under a signal that aborts when the agent's time is used up. */
export async function withinTime<Result>(
  { timings }: Progress,
  limits: Limits,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const failure = reached(plural(limits.minutes, "minute"), "minutes");
  const leftMs = limits.minutes * 60_000 - (timings.agentMs ?? 0);
  if (leftMs <= 0) throw failure;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(failure), leftMs);
  return work(AbortSignal.any([signal, deadline.signal])).finally(() => clearTimeout(timer));
}

function reached(amount: string, key: keyof Limits): JobFailure {
  return new JobFailure(
    "limit_reached",
    `The agent reached its limit of ${amount}. Retry with a higher limits.${key} to go on.`,
  );
}

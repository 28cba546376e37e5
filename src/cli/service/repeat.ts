import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";

/** Runs a chore now, and again `ms` after each end. Gives the function that stops it and waits for it. */
export function repeat(
  name: string,
  ms: number,
  logger: Logger,
  chore: (signal: AbortSignal) => Promise<unknown>,
): () => Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const loop = async (): Promise<void> => {
    while (!signal.aborted) {
      try {
        await chore(signal);
      } catch (err) {
        if (!signal.aborted) logger.warn({ err, chore: name }, "A chore failed, and will run again");
      }
      await sleep(ms, undefined, { signal }).catch(() => {});
    }
  };
  const running = loop();
  return () => {
    stopping.abort();
    return running;
  };
}

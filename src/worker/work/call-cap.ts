import { randomUUID } from "node:crypto";
import type { Model } from "../../runtime/model.ts";
import { countAhead, enterLine, leaveLine } from "../../store/provider-calls.ts";
import type { Attempt } from "../services.ts";

/** A dead worker's call ends with no notification. */
const LOOK_AGAIN_MS = 2000;

/** Keeps a provider's `maxConcurrentCalls` across the fleet, first come, first served. With no cap it costs nothing. */
export function withCallCap({ services, job }: Attempt, model: Model): Model {
  const { db, config, notifications } = services;
  const provider = model.name.split("/")[0] as string;
  const cap = config.providers[provider]?.maxConcurrentCalls;
  if (!cap) return model;

  const awaitTurn = async (id: string, signal: AbortSignal): Promise<void> => {
    let wake = (): void => {};
    const onChange = (): void => wake();
    const unsubscribe = notifications.subscribe("calls", provider, onChange);
    const timer = setInterval(onChange, LOOK_AGAIN_MS);
    signal.addEventListener("abort", onChange);
    try {
      for (;;) {
        signal.throwIfAborted();
        // Armed before the query, so that a call which ends during it is not slept through.
        const woken = Promise.withResolvers<void>();
        wake = woken.resolve;
        if ((await countAhead(db, id)) < cap) return;
        await woken.promise;
      }
    } finally {
      signal.removeEventListener("abort", onChange);
      clearInterval(timer);
      unsubscribe();
    }
  };

  return {
    ...model,
    async complete(conversation, signal) {
      const id = randomUUID();
      await enterLine(db, id, provider, job);
      try {
        await awaitTurn(id, signal);
        return await model.complete(conversation, signal);
      } finally {
        // The reply is paid for, so it goes to the log without waiting for this. A lost row ends with the attempt.
        leaveLine(db, id).catch(() => {});
      }
    },
  };
}

import { type EventLog, type JobEvent, lastEvent } from "../domain/events.ts";
import { logSettings, type Model, ModelError } from "./model.ts";

/** A provider that asks for a longer wait is taken to be down. */
const MAX_WAIT_MS = 10_000;

/**
 * One model made of several, cheapest first. Each time the gate sends the work back, the next takes over. When one's
 * provider is down another stands in until that turn ends, since going back and forth would waste the prompt cache.
 */
export function modelList(models: Model[], log: EventLog): Model {
  const rankNow = (): number => Math.min(gateFailures(log.events), models.length - 1);
  let rank = rankNow();
  let current = models[rank] as Model;
  let hasFailed = false;

  const use = async (model: Model, why: string): Promise<void> => {
    current = model;
    Object.assign(list, model, { complete });
    if (lastEvent(log.events, "model.settings")?.data.model === model.name) return;
    void log.append({ type: "job.note", data: { text: `Going on with ${model.name}: ${why}` } });
    logSettings(model, log);
    await log.append();
  };

  const fallBack = async (
    outage: ModelError,
    ...call: Parameters<Model["complete"]>
  ): ReturnType<Model["complete"]> => {
    const down = current;
    const index = models.indexOf(down);
    for (const model of [...models.slice(index + 1), ...models.slice(0, index).reverse()]) {
      await use(model, `${down.name} is down. ${outage.message}`);
      try {
        return await model.complete(...call);
      } catch (error) {
        // The caller can mend a history that does not suit the stand-in.
        if (!(error instanceof ModelError && ["transient", "fatal"].includes(error.kind))) throw error;
        await log.append({ type: "job.note", data: { text: `${model.name} failed too. ${error.message}` } });
      }
    }
    await use(down, "no other model answered.");
    throw outage;
  };

  const complete: Model["complete"] = async (...call) => {
    if (rank !== rankNow()) {
      rank = rankNow();
      await use(models[rank] as Model, "the gate sent the work back.");
    }
    const completion = await current.complete(...call).catch((error) => {
      if (!(error instanceof ModelError && error.kind === "transient")) throw error;
      // One failure is often a blip. The caller waits and asks again, which is cheaper than the next model.
      const isDown = hasFailed || (error.retryAfterMs ?? 0) > MAX_WAIT_MS;
      hasFailed = true;
      return isDown ? fallBack(error, ...call) : Promise.reject(error);
    });
    hasFailed = false;
    return completion;
  };

  const list: Model = { ...current, complete };
  return list;
}

/** Since the list was last named. */
function gateFailures(events: readonly JobEvent[]): number {
  const named = events.findLastIndex(({ type, data }) => type === "job.retried" && "model" in data.changes);
  return events.slice(named + 1).filter(({ type }) => type === "gate.repair").length;
}

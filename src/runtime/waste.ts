import type { Reply } from "../domain/agent.ts";
import type { JobEvent, NewEvent } from "../domain/events.ts";
import type { Model } from "./model.ts";

/** Above every provider's least length for caching. */
const CACHEABLE_TOKENS = 5000;
const UNCACHED_REPLIES = 4;

/** Notes, once each, on what makes a job dearer than its operator is likely to expect. */
export function wasteNotes(model: Model, replies: Reply[], events: readonly JobEvent[]): NewEvent[] {
  const isMiss = ({ model: name, usage }: Reply): boolean =>
    name === model.name && usage.inputTokens > CACHEABLE_TOKENS && usage.cachedTokens === 0;
  const isUncached = replies.slice(-UNCACHED_REPLIES).filter(isMiss).length === UNCACHED_REPLIES;
  // On the other protocols thinking is not a matter of dialect.
  const mayBeSwitchedOff = model.protocol === "openai-completions" && (model.effort ?? "none") === "none";
  const faults = [
    isUncached && "reports no use of a prompt cache",
    mayBeSwitchedOff && replies.at(-1)?.reasoning && "thinks although no effort asks it to",
  ];
  return faults
    .filter(Boolean)
    .map((fault) => `${model.name} ${fault}, which can multiply the cost. Run "pullwright doctor".`)
    .filter((text) => !events.some(({ type, data }) => type === "job.note" && data.text === text))
    .map((text) => ({ type: "job.note", data: { text } }));
}

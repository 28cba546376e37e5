import { setTimeout as sleep } from "node:timers/promises";
import { JobFailure } from "../domain/errors.ts";
import type { EventLog } from "../domain/events.ts";
import { plural } from "../domain/text.ts";
import { canCompact, startSummary } from "./compaction.ts";
import { type Conversation, imagesOf } from "./conversation.ts";
import { type Model, ModelError } from "./model.ts";
import { wasteNotes } from "./waste.ts";

const MAX_TRIES = 6;
const FIRST_WAIT_MS = 1000;
/** A longer wait is better spent in the queue, where it holds no sandbox. */
const MAX_WAIT_MS = 60_000;

/** Gets the model's next reply into the log, or, if the history is too long for it, the start of a summary. */
export async function ask(model: Model, conversation: Conversation, log: EventLog, signal: AbortSignal): Promise<void> {
  // The model sees nothing that is not durable, and a worker that has lost the job pays for nothing.
  await log.append();
  for (let tries = 1; ; tries++) {
    try {
      const { reply, calls } = await model.complete(conversation, signal);
      const replies = [...conversation.messages.filter((message) => message.role === "assistant"), reply];
      return void log.append(
        { type: "model.reply", data: reply },
        ...calls.map((call) => ({ type: "tool.call", data: call }) as const),
        ...wasteNotes(model, replies, log.events),
      );
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (error.kind === "overflow" && canCompact(log.events)) return log.append(...startSummary(conversation, model));
      if (error.kind === "images" && conversation.messages.flatMap(imagesOf).length > 0)
        return log.append({ type: "model.images_refused", data: { error: error.message } });
      if (error.kind !== "transient" || tries === MAX_TRIES || (error.retryAfterMs ?? 0) > MAX_WAIT_MS)
        throw failure(model, error, tries);
      const waitMs = Math.round(error.retryAfterMs ?? FIRST_WAIT_MS * 2 ** (tries - 1) * (0.75 + Math.random() / 2));
      await log.append({ type: "model.retry", data: { error: error.message, waitMs } });
      await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

function failure(model: Model, cause: ModelError, tries: number): JobFailure {
  const fixes = {
    transient: `It failed ${plural(tries, "time")}; retry the job when the provider is back.`,
    overflow: "Shorten the task, or use a model with a larger context window.",
    images: "",
    fatal: "",
  };
  return new JobFailure("model_error", `${model.name}: ${cause.message} ${fixes[cause.kind]}`.trim(), { cause });
}

import { z } from "zod";
import { InputError } from "./errors.ts";
import { type JobEvent, lastEvent } from "./events.ts";
import { text } from "./fields.ts";
import { RetryRequest } from "./job.ts";
import { strict } from "./parse.ts";
import { MAX_TASK_CHARS } from "./size-limits.ts";
import { plural } from "./text.ts";

export const ForkRequest = strict({
  at: z
    .int()
    .min(0)
    .optional()
    .describe("The last step to keep: a reply of the model, with its calls. By default, all"),
  instruction: text(MAX_TASK_CHARS).optional(),
  ...RetryRequest.shape,
});
export type ForkRequest = z.infer<typeof ForkRequest>;

/** What became of the first job is not true of its fork. */
const NOT_INHERITED = /^(job\.(finished|approved)|publish\..*)$/;

/** A log up to the end of one of its steps. Events keep their numbers, by which checkpoints and subagents go. */
export function historyUpTo(events: JobEvent[], wanted: number | undefined): { at: number; history: JobEvent[] } {
  const start = events.findIndex(({ type }) => type === "conversation.started");
  if (start < 0) throw new InputError("Only a job on which our own agent has begun to work can be forked.");
  const ends = [start + 2];
  let open = 0;
  for (const [index, { type }] of events.entries()) {
    open += Number(type === "tool.call") - Number(type === "tool.result");
    const isEnd = type === "tool.result" || (type === "model.reply" && events[index + 1]?.type !== "tool.call");
    if (isEnd && open === 0) ends.push(index + 1);
  }
  const at = wanted ?? ends.length - 1;
  if (at >= ends.length) throw new InputError(`at: the job has only ${plural(ends.length - 1, "finished step")}.`);
  const history = events.slice(0, ends[at]);
  if (lastEvent(history, "conversation.started")?.data.purpose === "summary")
    throw new InputError(`at: step ${at} only summarised the history. Fork at step ${at - 1}.`);
  const inherited = (event: JobEvent): JobEvent =>
    NOT_INHERITED.test(event.type)
      ? { ...event, type: "job.note", data: { text: `Not inherited: ${event.type}` } }
      : event;
  return { at, history: history.map(inherited) };
}

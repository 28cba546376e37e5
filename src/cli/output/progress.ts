import { createLogUpdate } from "log-update";
import type { JobEvent } from "../../domain/events.ts";
import { advance, NO_PROGRESS } from "../../domain/progress.ts";
import { formatCost, formatDuration, oneLine, printable } from "../../domain/text.ts";
import { describeCall, describeEvent } from "./events.ts";
import { paint } from "./print.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;

export interface ProgressDisplay {
  /** An event from before this command began is counted but not shown. */
  add(event: JobEvent, isOld: boolean): void;
  say(text: string): void;
  stop(): void;
}

/** A line for each thing that happens and, in a terminal, a live status line under them. */
export function showProgress(jobId: string, stream: NodeJS.WriteStream): ProgressDisplay {
  const live = stream.isTTY ? createLogUpdate(stream, { showCursor: true }) : undefined;
  const started = Date.now();
  const running: string[] = [];
  let progress = NO_PROGRESS;

  const draw = (): void => {
    const elapsed = Date.now() - started;
    const { steps, costUsd } = progress.usage;
    const parts = [
      progress.phase ?? "queued",
      steps > 0 && `step ${steps}`,
      steps > 0 && formatCost(costUsd),
      formatDuration(elapsed),
      running[0],
    ];
    const spinner = paint(stream, "cyan", SPINNER.charAt(Math.floor(elapsed / FRAME_MS) % SPINNER.length));
    live?.(`${spinner} ${oneLine(parts.filter(Boolean).join(" · "), (stream.columns || 80) - 3)}`);
  };
  const say = (text: string): void => {
    live?.clear();
    stream.write(`${paint(stream, "dim", (progress.phase ?? "").padEnd(8))} ${printable(text)}\n`);
    draw();
  };
  const timer = live && setInterval(draw, FRAME_MS);
  stream.write(`Job ${jobId}\n`);

  return {
    add(event, isOld) {
      progress = advance(progress, event);
      if (event.type === "tool.call") running.push(describeCall(event.data));
      if (event.type === "tool.result") running.shift();
      const description = describeEvent(event);
      if (description && !description.isMinor && !isOld) say(description.line);
    },
    say,
    stop() {
      clearInterval(timer);
      live?.clear();
    },
  };
}

import { type JobEvent, unwrapped } from "../../domain/events.ts";
import { oneLine } from "../../domain/text.ts";
import { type Description, describeCall, describeEvent } from "./events.ts";

/** The events of forks, replays, scripts, subagents and outside agents. */
export function describeToolsetEvent(event: JobEvent): Description | undefined {
  const { type, data } = event;
  switch (type) {
    case "model.images_refused":
      return { line: "The model refused an image, and goes on without it", detail: data.error };
    case "job.forked":
      return { line: `Forked from job ${data.from} after step ${data.at}` };
    case "replay.compared":
      return { line: `Step ${data.step}, ${data.verdict}: ${data.call}`, detail: data.now };
    case "script.call":
      return { line: `  ${describeCall({ id: "", ...data })}`, detail: data.text, isMinor: true };
    case "subagent.event": {
      const inner = describeEvent(unwrapped(event));
      return inner && { ...inner, line: `  [helper ${data.child}] ${inner.line}` };
    }
    case "acp.started":
      return { line: `The agent is ${data.agent}` };
    case "acp.update":
      return { line: `The agent's ${data.kind}`, detail: data.text, isMinor: true };
    case "acp.permission":
      return { line: `${data.allowed ? "Permitted" : "Refused"} (${data.kind}): ${oneLine(data.title, 100)}` };
    default:
      return undefined;
  }
}

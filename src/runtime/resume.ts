import type { ToolCall } from "../domain/agent.ts";
import { eventsSince, type JobEvent, lastEvent } from "../domain/events.ts";
import { oneLine } from "../domain/text.ts";
import type { Assignment } from "./agent.ts";
import { callTool, type Tool } from "./tools/tool.ts";

const MAX_LISTED = 10;
/** Any other tool reaches as far as the sandbox does. */
const LOCAL_TOOLS = ["read", "edit", "write", "search", "skill", "plan", "find_tools", "give_up"];
const INTERRUPTED =
  "Interrupted: the worker stopped, and this call may or may not have taken effect. Check before you repeat it.";
const NEW_SANDBOX =
  "The sandbox was restarted. Your changes to the repository are back, but background processes have ended, and ignored files and those outside it may be gone.";

/** Whether all that the call does stays in the sandbox, and so is lost with it. */
export function isRepeatable({ name }: ToolCall, tools: Tool[], { commandsActOutside }: Assignment): boolean {
  if (commandsActOutside && !LOCAL_TOOLS.includes(name)) return false;
  return !tools.find((tool) => tool.definition.name === name)?.actsOutside;
}

/** Runs again the logged calls that a new sandbox lacks, but never one that may have had effects outside it. */
export async function catchUp(tools: Tool[], assignment: Assignment, heldSeq: number): Promise<void> {
  const { log, sandbox, signal } = assignment;
  const calls = log.events.filter((event) => event.type === "tool.call");
  if (calls.length === 0) return;
  const results = log.events.filter((event) => event.type === "tool.result");
  const mayRepeat = ({ data }: { data: ToolCall }): boolean => isRepeatable(data, tools, assignment);

  const lost = calls.slice(results.filter(({ seq }) => seq <= heldSeq).length, results.length);
  const repeated = lost.filter(mayRepeat);
  for (const { seq, data } of repeated) await callTool(tools, data, { sandbox, signal, replayOf: seq });
  const skipped = lost
    .filter((call) => !mayRepeat(call))
    .map(({ data }) => oneLine(`${data.name} ${data.arguments}`, 200));
  await log.append({ type: "sandbox.restored", data: { heldSeq, repeated: repeated.length, skipped } });

  // Calls run in turn, so only the first that has no result can have begun.
  const inFlight = calls[results.length];
  if (inFlight && !mayRepeat(inFlight))
    await log.append({ type: "tool.result", data: { id: inFlight.data.id, text: INTERRUPTED, failed: true, ms: 0 } });
}

/** What the model has yet to be told about a new sandbox. */
export function resumeNotice(events: readonly JobEvent[]): string | undefined {
  const skipped = lastEvent(eventsSince(events, "model.reply", "model.prompt"), "sandbox.restored")?.data.skipped;
  if (!skipped?.length) return skipped && NEW_SANDBOX;
  const list = skipped.slice(-MAX_LISTED).join("\n");
  return `${NEW_SANDBOX} These calls were not run again, so any changes that they made to files are missing:\n${list}`;
}

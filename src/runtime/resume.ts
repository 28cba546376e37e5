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

/** How far a new sandbox is behind the log. */
export interface Backlog {
  /** Its files hold the work of the events up to this one. */
  heldSeq: number;
  /** Whether a command can change anything beyond the sandbox. */
  commandsActOutside: boolean;
}

/** Runs again the logged calls that a new sandbox lacks, but never one that may have had effects outside it. */
export async function catchUp(
  tools: Tool[],
  { log, sandbox, signal }: Assignment,
  { heldSeq, commandsActOutside }: Backlog,
): Promise<void> {
  const calls = log.events.filter((event) => event.type === "tool.call");
  if (calls.length === 0) return;
  const results = log.events.filter((event) => event.type === "tool.result");
  const isRepeatable = ({ data: { name } }: { data: ToolCall }): boolean =>
    !(commandsActOutside && !LOCAL_TOOLS.includes(name)) &&
    !tools.find((tool) => tool.definition.name === name)?.actsOutside;

  const lost = calls.slice(results.filter(({ seq }) => seq <= heldSeq).length, results.length);
  const repeated = lost.filter(isRepeatable);
  for (const { seq, data } of repeated) await callTool(tools, data, { sandbox, signal, replayOf: seq });
  const skipped = lost
    .filter((call) => !isRepeatable(call))
    .map(({ data }) => oneLine(`${data.name} ${data.arguments}`, 200));
  await log.append({ type: "sandbox.restored", data: { heldSeq, repeated: repeated.length, skipped } });

  // Calls run in turn, so only the first that has no result can have begun.
  const inFlight = calls[results.length];
  if (inFlight && !isRepeatable(inFlight))
    await log.append({ type: "tool.result", data: { id: inFlight.data.id, text: INTERRUPTED, failed: true, ms: 0 } });
}

/** What the model has yet to be told about a new sandbox. */
export function resumeNotice(events: readonly JobEvent[]): string | undefined {
  const skipped = lastEvent(eventsSince(events, "model.reply", "model.prompt"), "sandbox.restored")?.data.skipped;
  if (!skipped?.length) return skipped && NEW_SANDBOX;
  const list = skipped.slice(-MAX_LISTED).join("\n");
  return `${NEW_SANDBOX} These calls were not run again, so any changes that they made to files are missing:\n${list}`;
}

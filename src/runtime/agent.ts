import type { Limits } from "../domain/agent.ts";
import type { EventData, EventLog } from "../domain/events.ts";
import type { Briefing } from "./prompt.ts";
import type { Shell } from "./tools/tool.ts";

export interface Assignment {
  task: string;
  briefing: Briefing;
  limits: Limits;
  sandbox: Shell;
  /** Whether a command can change anything beyond the sandbox. */
  commandsActOutside: boolean;
  log: EventLog;
  signal: AbortSignal;
}

/** What the agent says of its work. It is a claim, never a result. */
export type Claim = EventData<"agent.finished">;

export interface Agent {
  /** Works until it says that it is done or gives up. It goes on from the log, feedback included. */
  work(assignment: Assignment): Promise<Claim>;
  /** Does again, in a new sandbox, the logged work after event `heldSeq`, which its files do not hold. */
  catchUp(assignment: Assignment, heldSeq: number): Promise<void>;
}

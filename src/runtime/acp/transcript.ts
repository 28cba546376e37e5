import type * as acp from "@agentclientprotocol/sdk";
import type { EventLog } from "../../domain/events.ts";
import { clipMiddle, oneLine, storable } from "../../domain/text.ts";
import type { ActionKind } from "../../domain/toolset.ts";

const MAX_TEXT_CHARS = 20_000;

type Action = acp.ToolCallUpdate & { startedAt: number };

/** Puts an outside agent's updates in the log, as whole messages and whole calls. */
export class Transcript {
  /** What the agent has said since its last action. */
  lastWords = "";
  readonly #log: EventLog;
  readonly #actions = new Map<string, Action>();
  #draft?: { kind: "message" | "thought"; text: string };

  constructor(log: EventLog) {
    this.#log = log;
  }

  add(update: acp.SessionUpdate): void {
    const { sessionUpdate } = update;
    if (sessionUpdate === "agent_message_chunk") this.#say("message", textOf(update.content));
    if (sessionUpdate === "agent_thought_chunk") this.#say("thought", textOf(update.content));
    if (sessionUpdate === "plan")
      this.#note("plan", update.entries.map(({ status, content }) => `[${status}] ${content}`).join("\n"));
    if (sessionUpdate !== "tool_call" && sessionUpdate !== "tool_call_update") return;
    this.#flush();
    this.lastWords = "";
    const action = this.#merged(update);
    this.#actions.set(action.toolCallId, action);
    if (action.status === "completed" || action.status === "failed") this.#finish(action);
  }

  /** Permits an action once, and only if its kind is known and allowed. Options are told apart by kind, never by id. */
  async answer(request: acp.RequestPermissionRequest, allow: ActionKind[]): Promise<acp.RequestPermissionResponse> {
    const { title, kind, toolCallId } = this.#merged(request.toolCall);
    const isAllowed = allow.some((each) => each === (kind ?? "other"));
    const kinds = [...(isAllowed ? ["allow_once"] : []), "reject_once", "reject_always"];
    const [option] = kinds.flatMap((wanted) => request.options.find((each) => each.kind === wanted) ?? []);
    const data = {
      title: oneLine(title ?? toolCallId, 500),
      kind: kind ?? "other",
      allowed: option?.kind === "allow_once",
    };
    await this.#log.append({ type: "acp.permission", data });
    return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
  }

  /** At the end of a turn, however it ended. */
  close(): void {
    this.#flush();
    for (const action of this.#actions.values()) this.#finish(action);
  }

  #merged(update: acp.ToolCallUpdate): Action {
    const given = Object.fromEntries(Object.entries(update).filter(([, value]) => value != null));
    return { startedAt: Date.now(), ...this.#actions.get(update.toolCallId), ...given, toolCallId: update.toolCallId };
  }

  /** A call and its result go in together, because the log pairs them by order and these may overlap. */
  #finish({ toolCallId, kind, title, rawInput, rawOutput, content, status, startedAt }: Action): void {
    this.#actions.delete(toolCallId);
    const id = oneLine(toolCallId, 200);
    const input = storable(clipMiddle(JSON.stringify(rawInput ?? { title }), MAX_TEXT_CHARS));
    const parts = content?.map((part) => (part.type === "content" ? textOf(part.content) : `(${part.type})`));
    const text = clipMiddle(parts?.join("\n") || JSON.stringify(rawOutput ?? ""), MAX_TEXT_CHARS);
    void this.#log.append(
      { type: "tool.call", data: { id, name: kind ?? "other", arguments: input } },
      { type: "tool.result", data: { id, text, failed: status !== "completed", ms: Date.now() - startedAt } },
    );
  }

  #say(kind: "message" | "thought", text: string): void {
    if (this.#draft && (this.#draft.kind !== kind || this.#draft.text.length > MAX_TEXT_CHARS)) this.#flush();
    this.#draft = { kind, text: (this.#draft?.text ?? "") + text };
    if (kind === "message") this.lastWords = (this.lastWords + text).slice(0, MAX_TEXT_CHARS);
  }

  #flush(): void {
    if (this.#draft?.text.trim()) this.#note(this.#draft.kind, this.#draft.text);
    this.#draft = undefined;
  }

  #note(kind: "message" | "thought" | "plan", text: string): void {
    void this.#log.append({ type: "acp.update", data: { kind, text: clipMiddle(text, 2 * MAX_TEXT_CHARS) } });
  }
}

function textOf(block: acp.ContentBlock): string {
  return block.type === "text" ? block.text : `(${block.type})`;
}

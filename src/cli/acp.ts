import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { Readable, Writable } from "node:stream";
import { promisify } from "node:util";
import * as acp from "@agentclientprotocol/sdk";
import type { Client, JobEvent, Receipt } from "../client/client.ts";
import { messageOf } from "../domain/errors.ts";
import { clipMiddle } from "../domain/text.ts";
import { withClient } from "./connect.ts";
import { jobRequestOf } from "./job-request.ts";
import type { JobOptions } from "./options.ts";
import { describeCall, describeEvent } from "./output/events.ts";
import { formatReceipt } from "./output/receipt.ts";
import { VERSION } from "./version.ts";

const MAX_PATCH_CHARS = 20_000;
const KINDS: Record<string, acp.ToolKind> = {
  bash: "execute",
  script: "execute",
  read: "read",
  edit: "edit",
  write: "edit",
};

interface Session {
  cwd: string;
  cancel?: AbortController;
}

/** Each prompt is a job on the commit that the editor's repository has checked out. Its files are left alone. */
export function serveAcp(options: JobOptions): Promise<void> {
  return withClient(async (client) => {
    const sessions = new Map<string, Session>();
    const connection = acp
      .agent({ name: "pullwright" })
      .onRequest(acp.methods.agent.initialize, () => ({
        protocolVersion: acp.PROTOCOL_VERSION,
        agentInfo: { name: "pullwright", version: VERSION },
        agentCapabilities: { promptCapabilities: { embeddedContext: true } },
      }))
      .onRequest(acp.methods.agent.session.new, ({ params }) => {
        const sessionId = randomUUID();
        sessions.set(sessionId, { cwd: params.cwd });
        return { sessionId };
      })
      .onRequest(
        acp.methods.agent.session.prompt,
        async ({ params: { sessionId, prompt }, client: editor, signal }) => {
          const session = sessions.get(sessionId);
          if (!session) throw acp.RequestError.invalidParams(undefined, "There is no such session");
          session.cancel = new AbortController();
          const tell = (update: acp.SessionUpdate): Promise<void> =>
            editor.notify(acp.methods.client.session.update, { sessionId, update });
          const turn = { client, tell, cancelled: session.cancel.signal, gone: signal };
          return runTask(turn, session.cwd, prompt.map(textOf).join("\n"), options).catch((error) => {
            throw acp.RequestError.internalError(undefined, messageOf(error));
          });
        },
      )
      .onNotification(acp.methods.agent.session.cancel, ({ params }) => sessions.get(params.sessionId)?.cancel?.abort())
      .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream));
    await connection.closed;
  });
}

interface Turn {
  client: Client;
  tell(update: acp.SessionUpdate): Promise<void>;
  cancelled: AbortSignal;
  /** The editor has gone, which ends the watching and not the job. */
  gone: AbortSignal;
}

async function runTask(turn: Turn, cwd: string, task: string, options: JobOptions): Promise<acp.PromptResponse> {
  const { client, tell, cancelled, gone } = turn;
  const repo = await git(cwd, "rev-parse", "--show-toplevel").catch((cause) => {
    throw new Error(`${cwd} is not in a git repository. Open one, or run "git init" and commit.`, { cause });
  });
  const { id } = await client.submit(await jobRequestOf(repo, task, options));
  const cancel = (): void => void client.decide(id, "cancel").catch(() => {});
  cancelled.addEventListener("abort", cancel);
  if (cancelled.aborted) cancel();

  const isDirty = (await git(repo, "status", "--porcelain")) !== "";
  await tell(saying(`Job ${id} has started.${isDirty ? " It does not see your uncommitted changes." : ""}`));
  const open: string[] = [];
  for await (const event of client.follow(id, { signal: gone })) {
    const update = updateOf(event, open);
    if (update) await tell(update);
  }
  const receipt = await client.job(id);
  await tell(saying(await reportOf(client, receipt)));
  return { stopReason: receipt.status === "cancelled" ? "cancelled" : "end_turn" };
}

/** `open` holds the calls with no result yet, which the log pairs by order. */
function updateOf(event: JobEvent, open: string[]): acp.SessionUpdate | undefined {
  const { type, data, seq } = event;
  if (type === "tool.call") {
    open.push(String(seq));
    const call = { toolCallId: String(seq), title: describeCall(data), kind: KINDS[data.name] ?? "other" };
    return { sessionUpdate: "tool_call", status: "in_progress", ...call };
  }
  if (type === "tool.result") {
    return {
      sessionUpdate: "tool_call_update",
      toolCallId: open.shift() ?? "",
      status: data.failed ? "failed" : "completed",
      content: [{ type: "content", content: { type: "text", text: fenced(data.text) } }],
    };
  }
  if (type === "model.reply" && data.reasoning)
    return { sessionUpdate: "agent_thought_chunk", content: { type: "text", text: data.reasoning } };
  const described = describeEvent(event);
  return described && !described.isMinor ? saying(described.line) : undefined;
}

async function reportOf(client: Client, receipt: Receipt): Promise<string> {
  const patch = receipt.change && new TextDecoder().decode(await client.patch(receipt.id));
  const text = fenced(formatReceipt(receipt, process.stdout));
  return patch ? `${text}\n\n${fenced(clipMiddle(patch, MAX_PATCH_CHARS), "diff")}` : text;
}

function saying(text: string): acp.SessionUpdate {
  return { sessionUpdate: "agent_message_chunk", content: { type: "text", text: `${text}\n\n` } };
}

/** An editor shows Markdown, and this keeps output from being read as that. */
function fenced(text: string, language = ""): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

function textOf(block: acp.ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return block.name;
  return block.type === "resource" && "text" in block.resource ? `${block.resource.uri}:\n${block.resource.text}` : "";
}

async function git(folder: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)("git", args, { cwd: folder, maxBuffer: 1 << 26 })).stdout.trim();
}

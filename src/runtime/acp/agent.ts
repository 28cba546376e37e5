import { once } from "node:events";
import { Readable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import pTimeout from "p-timeout";
import { JobFailure, messageOf } from "../../domain/errors.ts";
import { type EventData, eventsSince, lastEvent } from "../../domain/events.ts";
import type { Redactor } from "../../domain/redactor.ts";
import { oneLine, plural } from "../../domain/text.ts";
import type { AcpSettings, ActionKind, Program } from "../../domain/toolset.ts";
import type { Process, Sandbox } from "../../sandbox/sandbox.ts";
import type { Agent, Assignment, Claim } from "../agent.ts";
import { joinPrompts, openingOf, promptsIn } from "../conversation.ts";
import { withinTime } from "../limits.ts";
import type { Model } from "../model.ts";
import { argumentsOf, describeEnd, environmentOf, startProgram } from "../program.ts";
import { GIVE_UP, RESUMED, systemPrompt, TRY_AGAIN } from "../prompt.ts";
import { Gateway } from "./gateway.ts";
import { Transcript } from "./transcript.ts";

/** What stays inside the sandbox, which is the real boundary, since an agent need not ask at all. */
const DEFAULT_ALLOW: ActionKind[] = ["read", "search", "think", "edit", "delete", "move", "execute"];
const MAX_START_MINUTES = 3;
const DEFAULT_IDLE_MINUTES = 15;
/** How long after its output has closed a process's exit status may take to arrive. */
const EXIT_WAIT_MS = 1000;

type Prompt = EventData<"model.prompt">;

/** Any agent that speaks ACP, run in the sandbox. It keeps its session from one repair round to the next. */
export class AcpAgent implements Agent {
  readonly #settings: AcpSettings;
  readonly #model: Model;
  readonly #servers: Record<string, Program>;
  readonly #sandbox: Sandbox;
  readonly #gateway: Gateway;
  #process?: Process;
  #session?: acp.ActiveSession;
  #takesImages = false;
  #transcript?: Transcript;

  /** `servers` are the MCP servers that it is to start. */
  constructor(
    settings: AcpSettings,
    model: Model,
    servers: Record<string, Program>,
    sandbox: Sandbox,
    redactor: Redactor,
  ) {
    this.#settings = settings;
    this.#model = model;
    this.#servers = servers;
    this.#sandbox = sandbox;
    this.#gateway = new Gateway(model, redactor);
  }

  /** Its calls are not ours to repeat. It is told to look at what the workspace holds. */
  async catchUp(): Promise<void> {}

  work(assignment: Assignment): Promise<Claim> {
    const { log, limits } = assignment;
    return withinTime(log.progress, limits, assignment.signal, async (outer) => {
      const failure = new AbortController();
      const signal = AbortSignal.any([outer, failure.signal, this.#sandbox.ended]);
      const { idleMinutes = DEFAULT_IDLE_MINUTES } = this.#settings;
      const idle = `showed no sign of life for ${plural(idleMinutes, "minute")} (agent.acp.idleMinutes)`;
      // The start has a limit of its own.
      const timer = setTimeout(() => this.#session && failure.abort(this.#failure(idle)), idleMinutes * 60_000);
      const onActivity = (): void => void timer.refresh();
      const transcript = new Transcript(log);
      this.#transcript = transcript;
      this.#gateway.turn = { log, limits, signal, onActivity, fail: (error) => failure.abort(error) };
      try {
        signal.throwIfAborted();
        const aborted = once(signal, "abort").then(() => Promise.reject(signal.reason));
        const claim = await Promise.race([this.#takeTurn(assignment, onActivity), aborted]);
        transcript.close();
        await log.append({ type: "agent.finished", data: claim });
        return claim;
      } catch (error) {
        failure.abort(error);
        this.#process?.stdout.destroy();
        transcript.close();
        throw error;
      } finally {
        clearTimeout(timer);
        this.#gateway.turn = undefined;
        this.#transcript = undefined;
      }
    });
  }

  async #takeTurn(assignment: Assignment, onActivity: () => void): Promise<Claim> {
    const { text, images = [] } = await this.#nextPrompt(assignment);
    let stopReason: acp.StopReason | undefined;
    try {
      this.#session ??= await pTimeout<acp.ActiveSession, acp.ActiveSession>(this.#start(assignment), {
        milliseconds: MAX_START_MINUTES * 60_000,
        fallback: () => Promise.reject(new Error(`no answer in ACP came in ${MAX_START_MINUTES} minutes`)),
      });
      onActivity();
      const shown = this.#takesImages ? images : [];
      const blocks = shown.map(({ mediaType, data }) => ({ type: "image", mimeType: mediaType, data }) as const);
      // A failure also comes out of `nextUpdate`.
      this.#session.prompt([{ type: "text", text }, ...blocks]).catch(() => {});
      while (!stopReason) {
        const message = await this.#session.nextUpdate();
        onActivity();
        if (message.kind === "stop") stopReason = message.stopReason ?? "cancelled";
        else this.#transcript?.add(message.update);
      }
    } catch (cause) {
      await this.#gateway.settle();
      const exit =
        this.#process && (await pTimeout(this.#process.exit, { milliseconds: EXIT_WAIT_MS, message: false }));
      throw this.#failure(`failed: ${exit ? describeEnd(exit) : oneLine(messageOf(cause), 300)}`, cause);
    }
    await this.#gateway.settle();
    const summary = this.#transcript?.lastWords.trim() ?? "";
    if (stopReason === "refusal") return { summary: summary || "The model refused the task.", gaveUp: true };
    if (stopReason !== "end_turn") throw this.#failure(`stopped early, with "${oneLine(stopReason, 40)}"`);
    const gaveUp = summary.startsWith(GIVE_UP);
    return { summary: gaveUp ? summary.slice(GIVE_UP.length).trim() : summary, gaveUp };
  }

  /** What is new for a session that is under way, and all that has been asked so far for a new one. */
  async #nextPrompt({ task, briefing, log }: Assignment): Promise<Prompt> {
    if (this.#session) return joinPrompts(promptsIn(eventsSince(log.events, "agent.finished")));
    const { name: model, protocol } = this.#model;
    const rules = { text: systemPrompt({ ...briefing, role: "outside", instructions: [] }) };
    const first = log.events.findIndex((event) => event.type === "model.settings");
    const gaveUp = lastEvent(log.events, "agent.finished")?.data.gaveUp;
    await log.append(
      { type: "model.settings", data: { model, protocol, settings: {} } },
      { type: "model.prompt", data: first < 0 ? openingOf(task, log.events) : { text: gaveUp ? TRY_AGAIN : RESUMED } },
    );
    return joinPrompts([rules, ...promptsIn(log.events.slice(first < 0 ? -1 : first))]);
  }

  async #start({ log }: Assignment): Promise<acp.ActiveSession> {
    const sandbox = this.#sandbox;
    sandbox.egress.local = (incoming, response) => this.#gateway.serve(incoming, response);
    this.#process = await startProgram(sandbox, this.#settings, this.#gateway.environment);
    const { stdin, stdout } = this.#process;
    const input = new WritableStream<Uint8Array>({ write: (chunk) => void stdin.write(chunk) });
    const { agent } = acp
      .client({ name: "pullwright" })
      .onRequest(
        acp.methods.client.session.requestPermission,
        ({ params }) =>
          this.#transcript?.answer(params, this.#settings.allow ?? DEFAULT_ALLOW) ?? {
            outcome: { outcome: "cancelled" },
          },
      )
      .connect(acp.ndJsonStream(input, Readable.toWeb(stdout) as ReadableStream<Uint8Array>));
    const hello = await agent.request(acp.methods.agent.initialize, { protocolVersion: acp.PROTOCOL_VERSION });
    if (hello.protocolVersion !== acp.PROTOCOL_VERSION)
      throw new Error(`it speaks ACP ${hello.protocolVersion}, not 1`);
    this.#takesImages = hello.agentCapabilities?.promptCapabilities?.image === true;
    const name = hello.agentInfo ? `${hello.agentInfo.name} ${hello.agentInfo.version}` : this.#settings.command;
    await log.append({ type: "acp.started", data: { agent: oneLine(name, 200) } });
    const mcpServers = Object.entries(this.#servers).map(([name, program]) => ({
      ...{ name, command: program.command, args: argumentsOf(program) },
      env: Object.entries(environmentOf(program)).map(([name, value]) => ({ name, value })),
    }));
    return agent.buildSession({ cwd: sandbox.cwd, mcpServers }).start();
  }

  #failure(what: string, cause?: unknown): JobFailure {
    const name = `The agent "${oneLine(this.#settings.command, 60)}"`;
    return this.#session
      ? new JobFailure("infra_error", `${name} ${what}. Its work is kept; retry to go on.`, { cause })
      : new JobFailure("setup_failed", `${name} ${what}. Check that agent.acp starts an ACP agent.`, { cause });
  }
}

// All of the MCP client that knows the SDK.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type CallToolResult, ErrorCode, McpError, type Tool } from "@modelcontextprotocol/sdk/types.js";
import pTimeout from "p-timeout";
import { rootMessageOf } from "../../domain/errors.ts";
import { oneLine } from "../../domain/text.ts";
import type { Program } from "../../domain/toolset.ts";
import { Refusal } from "../../sandbox/egress/dial.ts";
import type { Process, Sandbox } from "../../sandbox/sandbox.ts";
import { argumentsOf, describeEnd, environmentOf, startProgram } from "../program.ts";
import type { ServerSpec } from "./servers.ts";

const MAX_PAGES = 64;
/** A start may include a download, however quick the calls are. */
const MIN_START_MS = 120_000;
const FAREWELL_MS = 2000;

export type { CallToolResult as McpResult, Tool as McpTool };

/** The server crashed, hung or talked nonsense, as opposed to a tool of it that reported a failure. */
export class ServerError extends Error {}

/** One life of one server. It ends with the sandbox at the latest. */
export class Connection {
  isClosed = false;
  readonly #spec: ServerSpec;
  readonly #sandbox: Sandbox;
  readonly #client = new Client({ name: "pullwright", version: "1" });
  readonly #disconnected = new AbortController();
  /** The best account so far of what is wrong with the server. */
  #trouble = "";

  static async open(spec: ServerSpec, sandbox: Sandbox, signal: AbortSignal): Promise<Connection> {
    const connection = new Connection(spec, sandbox);
    const transport = await connection.#transport();
    await connection.#ask(
      signal,
      (options) => connection.#client.connect(transport, options),
      Math.max(spec.timeoutMs, MIN_START_MS),
    );
    return connection;
  }

  private constructor(spec: ServerSpec, sandbox: Sandbox) {
    this.#spec = spec;
    this.#sandbox = sandbox;
    const close = (): void => this.close();
    sandbox.ended.addEventListener("abort", close);
    this.#client.onclose = () => {
      this.isClosed = true;
      this.#disconnected.abort();
      sandbox.ended.removeEventListener("abort", close);
    };
    this.#client.onerror = (error) => {
      if (["SyntaxError", "ZodError"].includes(error.name)) this.#trouble ||= "what it sent is not MCP";
    };
  }

  async tools(signal: AbortSignal): Promise<Tool[]> {
    const tools: Tool[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages === 0 || (cursor && pages < MAX_PAGES); pages++) {
      const page = await this.#ask(signal, (options) => this.#client.listTools({ cursor }, options));
      tools.push(...page.tools);
      cursor = page.nextCursor;
    }
    return tools;
  }

  call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    return this.#ask(signal, (options) =>
      (this.#client.callTool({ name, arguments: input }, undefined, options) as Promise<CallToolResult>).catch(
        (error) => {
          const isAnswer =
            error instanceof McpError && ![ErrorCode.RequestTimeout, ErrorCode.ConnectionClosed].includes(error.code);
          if (!isAnswer) throw error;
          return { content: [{ type: "text" as const, text: error.message }], isError: true };
        },
      ),
    );
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    const { transport } = this.#client;
    // A server keeps a session, with all that it holds, until it is told of the end.
    const farewell = transport instanceof StreamableHTTPClientTransport && transport.terminateSession();
    pTimeout(Promise.resolve(farewell), { milliseconds: FAREWELL_MS })
      .finally(() => this.#client.close())
      .catch(() => {});
  }

  async #ask<Result>(
    signal: AbortSignal,
    request: (options: { signal: AbortSignal; timeout: number }) => Promise<Result>,
    timeout = this.#spec.timeoutMs,
  ): Promise<Result> {
    try {
      // A signal of its own, because the SDK leaves its listener on it.
      return await request({ signal: AbortSignal.any([signal]), timeout });
    } catch (cause) {
      this.close();
      signal.throwIfAborted();
      this.#sandbox.ended.throwIfAborted();
      throw new ServerError(this.#explain(cause, timeout), { cause });
    }
  }

  #explain(error: unknown, timeoutMs: number): string {
    const code = error instanceof McpError ? error.code : undefined;
    if (code === ErrorCode.ConnectionClosed) return this.#trouble || "it ended";
    if (code === ErrorCode.RequestTimeout)
      return `it gave no answer in ${timeoutMs / 1000} s${this.#trouble && `, and ${this.#trouble}`}`;
    const { name, cause } = error as Error;
    if (cause instanceof Refusal)
      return `${cause.refused.host} is a private address, which the operator must name in mcpServers or sandbox.allowHosts`;
    return name.endsWith("ZodError") ? "what it sent is not MCP" : oneLine(rootMessageOf(error), 300);
  }

  async #transport(): Promise<Transport> {
    const { place } = this.#spec;
    if (place.kind === "sandbox") return this.#inSandbox(place.program);
    if (place.kind === "worker") {
      const { program, secrets } = place;
      const env = { ...environmentOf(program), ...secrets };
      const transport = new StdioClientTransport({
        command: program.command,
        args: argumentsOf(program),
        env,
        stderr: "pipe",
      });
      transport.stderr?.on("data", (chunk: Buffer) => {
        this.#trouble = `its last words were "${oneLine(String(chunk), 2000)}"`;
      });
      return transport;
    }
    const { url, token, operatorHosts } = place;
    const fetch =
      operatorHosts && (await import("./public-fetch.ts")).publicFetch(operatorHosts, this.#disconnected.signal);
    const requestInit = token ? { headers: { authorization: `Bearer ${token}` } } : undefined;
    return new StreamableHTTPClientTransport(new URL(url), { fetch, requestInit });
  }

  #inSandbox(program: Program): Transport {
    const buffer = new ReadBuffer();
    let server: Process | undefined;
    let isStopped = false;
    const deliver = (): boolean => {
      try {
        const message = buffer.readMessage();
        if (message) transport.onmessage?.(message);
        return message !== null;
      } catch (error) {
        // Many servers print a banner, so a stray line is no reason to give up.
        transport.onerror?.(error as Error);
        return true;
      }
    };
    const receive = (chunk: Buffer): void => {
      try {
        buffer.append(chunk);
      } catch {
        this.#trouble = "it sent a message that is too large";
        return void transport.close();
      }
      while (deliver());
    };
    const transport: Transport = {
      start: async () => {
        server = await startProgram(this.#sandbox, program);
        server.stdout.on("data", receive);
        const ended = server.exit.then((exit) => {
          if (!isStopped) this.#trouble = describeEnd(exit);
        });
        void ended.catch(() => {}).then(() => transport.onclose?.());
      },
      send: async (message) => void server?.stdin.write(serializeMessage(message)),
      close: async () => {
        isStopped = true;
        server?.stdout.destroy();
      },
    };
    return transport;
  }
}

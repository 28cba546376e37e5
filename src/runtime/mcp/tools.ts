import { createHash } from "node:crypto";
import picomatch from "picomatch";
import { InputError, JobFailure } from "../../domain/errors.ts";
import { type Image, imageOf } from "../../domain/image.ts";
import type { Redactor } from "../../domain/redactor.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { MAX_IMAGES, type Tool, type ToolOutput } from "../tools/tool.ts";
import { Connection, type McpResult, type McpTool, ServerError } from "./client.ts";
import type { ServerSpec } from "./servers.ts";

/** What every provider takes. */
const MAX_NAME_CHARS = 64;
const MAX_FAILURES_IN_A_ROW = 3;

/** Starts the servers side by side, and gives their tools under names such as `server__tool`. */
export async function mcpTools(
  specs: ServerSpec[],
  sandbox: Sandbox,
  redactor: Redactor,
  signal: AbortSignal,
): Promise<Tool[]> {
  return (await Promise.all(specs.map((spec) => new Server(spec, sandbox, redactor).tools(signal)))).flat();
}

/** A server that is started again when it has failed, until it has failed too often. */
class Server {
  readonly #spec: ServerSpec;
  readonly #sandbox: Sandbox;
  readonly #redactor: Redactor;
  #connection?: Connection;
  #opening?: Promise<Connection>;
  #failures = 0;

  constructor(spec: ServerSpec, sandbox: Sandbox, redactor: Redactor) {
    this.#spec = spec;
    this.#sandbox = sandbox;
    this.#redactor = redactor;
  }

  async tools(signal: AbortSignal): Promise<Tool[]> {
    const { name, allowLists } = this.#spec;
    const listed = await this.#connected(signal)
      .then((connection) => connection.tools(signal))
      .catch((cause) => {
        if (!(cause instanceof ServerError)) throw cause;
        const reason = `The MCP server "${name}" did not start: ${cause.message}. Mend agent.mcp.${name}, then retry.`;
        throw new JobFailure("setup_failed", reason, { cause });
      });
    const matches = (tool: McpTool, pattern: string): boolean => picomatch.isMatch(tool.name, pattern, { bash: true });
    const unknown = allowLists.flat().find((pattern) => !listed.some((tool) => matches(tool, pattern)));
    if (unknown) {
      const names = listed.slice(0, 40).map((tool) => tool.name);
      throw new InputError(`The MCP server "${name}" has no tool "${unknown}". It has ${names.join(", ")}.`);
    }
    const allowed = listed.filter((tool) => allowLists.every((list) => list.some((each) => matches(tool, each))));
    return [...new Map(allowed.map((tool) => [tool.name, this.#toolOf(tool)])).values()];
  }

  #toolOf({ name, description = "", inputSchema }: McpTool): Tool {
    const { $schema: _dialect, ...parameters } = inputSchema;
    return {
      definition: this.#redactor.value({
        ...{ name: nameOf(this.#spec.name, name), description },
        parameters: { properties: {}, ...parameters },
      }),
      actsOutside: this.#spec.place.kind !== "sandbox",
      run: async (input, { signal }) => {
        const output = await this.#call(name, Object(input), signal);
        // Here and not only in the log, because a script takes results into the sandbox.
        return { ...output, text: this.#redactor.text(output.text) };
      },
    };
  }

  async #call(tool: string, input: Record<string, unknown>, signal: AbortSignal): Promise<ToolOutput> {
    try {
      const result = await (await this.#connected(signal)).call(tool, input, signal);
      this.#failures = 0;
      return outputOf(result);
    } catch (cause) {
      if (!(cause instanceof ServerError)) throw cause;
      const what = `The MCP server "${this.#spec.name}" failed`;
      if (++this.#failures < MAX_FAILURES_IN_A_ROW)
        return { text: `${what}: ${cause.message}. The next call starts it afresh.`, failed: true };
      const reason = `${what} ${this.#failures} times in a row: ${cause.message}. Mend it, then retry.`;
      throw new JobFailure("infra_error", reason, { cause });
    }
  }

  async #connected(signal: AbortSignal): Promise<Connection> {
    if (this.#connection?.isClosed === false) return this.#connection;
    this.#opening ??= Connection.open(this.#spec, this.#sandbox, signal).finally(() => {
      this.#opening = undefined;
    });
    this.#connection = await this.#opening;
    return this.#connection;
  }
}

/** A name that had to be changed ends in a hash, so that it cannot meet another. */
export function nameOf(server: string, tool: string): string {
  const full = `${server}__${tool}`;
  if (full.length <= MAX_NAME_CHARS && /^[\w-]+$/.test(full)) return full;
  const hash = createHash("sha256").update(full).digest("hex").slice(0, 6);
  return `${full.replace(/[^\w-]/g, "_").slice(0, MAX_NAME_CHARS - hash.length - 1)}_${hash}`;
}

function outputOf({ content, structuredContent, isError }: McpResult): ToolOutput {
  const images: Image[] = [];
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return `${part.name}: ${part.uri}`;
    if (part.type === "resource")
      return "text" in part.resource ? part.resource.text : `(binary: ${part.resource.uri})`;
    const image = images.length < MAX_IMAGES ? imageOf(Buffer.from(part.data, "base64")) : undefined;
    if (image) images.push(image);
    return image ? "(image)" : `(${part.mimeType} left out)`;
  });
  const text = parts.join("\n") || (structuredContent ? JSON.stringify(structuredContent) : "(no output)");
  return { text, ...(images.length > 0 && { images }), failed: isError === true };
}

import { z } from "zod";
import type { ToolCall, ToolDefinition, ToolResult } from "../../domain/agent.ts";
import { InputError, messageOf } from "../../domain/errors.ts";
import { nearest, parseInput } from "../../domain/parse.ts";
import { oneLine, storable } from "../../domain/text.ts";
import { CommandError, type Sandbox } from "../../sandbox/sandbox.ts";

const MAX_NAMED = 20;
/** In one result. */
export const MAX_IMAGES = 4;

/** All that an agent and its tools ask of a sandbox. */
export type Shell = Pick<Sandbox, "cwd" | "exec" | "capture" | "spawn">;

export interface ToolContext {
  sandbox: Shell;
  signal: AbortSignal;
  /** Set when a logged call runs again to rebuild the workspace: the `seq` of its event. */
  replayOf?: number;
}

export type ToolOutput = Pick<ToolResult, "text" | "images" | "failed">;

export interface Tool {
  definition: ToolDefinition;
  /** It may have effects outside the sandbox, so a call of it never runs twice. */
  actsOutside?: boolean;
  /** An `InputError` or `CommandError` goes back to the model. Any other error ends the job. */
  run(input: unknown, context: ToolContext): Promise<ToolOutput>;
}

export function defineTool<Shape extends z.ZodRawShape>(
  name: string,
  description: string,
  shape: Shape,
  run: (input: z.output<z.ZodObject<Shape>>, context: ToolContext) => Promise<ToolOutput | string>,
): Tool {
  const schema = z.object(shape);
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, { io: "input" });
  return {
    definition: { name, description, parameters },
    async run(input, context) {
      // Many models send null for a parameter that they mean to leave out.
      const given = Object.fromEntries(Object.entries(Object(input)).filter(([, value]) => value !== null));
      const output = await run(parseInput(schema, given), context);
      return typeof output === "string" ? { text: output, failed: false } : output;
    },
  };
}

export async function callTool(tools: Tool[], call: ToolCall, context: ToolContext): Promise<ToolResult> {
  const started = performance.now();
  const output = await dispatch(tools, call, context).catch((error) => {
    if (error instanceof InputError || error instanceof CommandError) return { text: error.message, failed: true };
    throw error;
  });
  return { id: call.id, ...output, text: storable(output.text), ms: Math.round(performance.now() - started) };
}

async function dispatch(tools: Tool[], call: ToolCall, context: ToolContext): Promise<ToolOutput> {
  return toolNamed(tools, call.name).run(parseArguments(call.arguments), context);
}

export function toolNamed(tools: Tool[], name: string): Tool {
  const names = tools.map((tool) => tool.definition.name);
  const tool = tools[names.indexOf(name)];
  if (tool) return tool;
  const hint =
    names.length > MAX_NAMED ? `The nearest is ${nearest(name, names)}` : `The tools are ${names.join(", ")}`;
  throw new InputError(`There is no tool "${oneLine(name, 64)}". ${hint}.`);
}

function parseArguments(text: string): unknown {
  try {
    return JSON.parse(text || "{}");
  } catch (error) {
    throw new InputError(`The arguments are not valid JSON: ${oneLine(messageOf(error), 200)}`);
  }
}

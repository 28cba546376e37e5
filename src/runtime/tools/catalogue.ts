import { z } from "zod";
import { clipMiddle } from "../../domain/text.ts";
import { estimateTokens } from "../model.ts";
import { defineTool, type Tool, toolNamed } from "./tool.ts";

/** A catalogue above this would cost more on every step than searching it costs once. */
const MAX_INLINE_TOKENS = 2500;
const MAX_LISTED_NAMES = 60;
const MAX_FOUND = 5;
const MAX_RESULT_CHARS = 24_000;

export function isLarge(tools: Tool[]): boolean {
  return estimateTokens(tools.map((tool) => tool.definition)) > MAX_INLINE_TOKENS;
}

/** The tools themselves, or two that stand for them all. The history then stays the same whatever is found. */
export function offer(tools: Tool[]): Tool[] {
  return (isLarge(tools) ? [findTools(tools), useTool(tools)] : tools).map(clipped);
}

export function findTools(tools: Tool[]): Tool {
  const names = tools.map((tool) => tool.definition.name);
  const servers = [...new Set(names.map((name) => name.split("__")[0]))];
  const overview = names.length <= MAX_LISTED_NAMES ? names.join(", ") : `${names.length} from ${servers.join(", ")}`;
  return defineTool(
    "find_tools",
    `Get the definitions of more tools, by names or keywords. There are: ${overview}.`,
    { query: z.string() },
    async ({ query }) =>
      ranked(tools, query)
        .map((tool) => JSON.stringify(tool.definition))
        .join("\n") || "No tool matches. Try other words.",
  );
}

function useTool(tools: Tool[]): Tool {
  const tool = defineTool(
    "use_tool",
    "Call a tool that find_tools gave.",
    { name: z.string(), input: z.looseObject({}).optional() },
    async ({ name, input = {} }, context) => toolNamed(tools, name).run(input, context),
  );
  return { ...tool, actsOutside: tools.some((each) => each.actsOutside) };
}

/** Tools asked for by name, or else the best by words, where a rare word and a word in a name count for more. */
function ranked(tools: Tool[], query: string): Tool[] {
  const asked = query.split(/[\s,]+/);
  const named = tools.filter(({ definition }) => asked.includes(definition.name));
  if (named.length > 0) return named;
  const entries = tools.map((tool) => {
    const { name, description } = tool.definition;
    return { tool, name: name.toLowerCase(), text: `${name} ${description}`.toLowerCase(), score: 0 };
  });
  for (const word of new Set(query.toLowerCase().match(/[\p{L}\d]{2,}/gu))) {
    const stem = word.replace(/(?<=...)s$/, "");
    const hits = entries.filter(({ text }) => text.includes(stem));
    for (const hit of hits) hit.score += Math.log(1 + entries.length / hits.length) * (hit.name.includes(stem) ? 3 : 1);
  }
  const best = entries.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
  return best.slice(0, MAX_FOUND).map(({ tool }) => tool);
}

function clipped(tool: Tool): Tool {
  return {
    ...tool,
    async run(input, context) {
      const output = await tool.run(input, context);
      return { ...output, text: clipMiddle(output.text, MAX_RESULT_CHARS) };
    },
  };
}

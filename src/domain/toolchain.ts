import { z } from "zod";
import { text } from "./fields.ts";
import { strict } from "./parse.ts";

export const Tool = z.enum(["node", "python", "go", "rust", "java", "maven", "gradle"]);
export type Tool = z.infer<typeof Tool>;

export function isTool(name: string): name is Tool {
  return (Tool.options as string[]).includes(name);
}

const ADVICE = 'must be a version in quotes, such as "3.10" or ">=22", or false';
const Choice = z.union([z.string(ADVICE).regex(/^[\w.<>=^~*| -]{1,60}$/, ADVICE), z.literal(false, ADVICE)], ADVICE);

/** A version overrides the repository's pin. `false` takes whatever the image has. */
export const ToolchainSettings = strict({
  ...(Object.fromEntries(Tool.options.map((tool) => [tool, Choice])) as Record<Tool, typeof Choice>),
  devcontainer: z.literal(false, "can only be false; name another image in sandbox.image"),
  ignore: z
    .array(text(100).refine((name) => !isTool(name), "is set by its own key, as in node: false"))
    .max(100)
    .describe("Other tools of .tool-versions whose pins are not applied"),
}).partial();
export type ToolchainSettings = z.infer<typeof ToolchainSettings>;

export const ToolchainReport = z.object({
  name: z.string(),
  version: z.string().nullable().describe("What ran. null for a pin that Pullwright did not apply"),
  pin: z.string().nullable().describe("What was asked for, and where"),
});
export type ToolchainReport = z.infer<typeof ToolchainReport>;

export function describeToolchains(toolchains: ToolchainReport[]): string {
  const describe = ({ name, version, pin }: ToolchainReport): string =>
    version ? `${name} ${version}` : `${name} ${pin} NOT applied`;
  return toolchains.map(describe).join(", ");
}

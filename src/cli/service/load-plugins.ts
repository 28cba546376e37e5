import { pathToFileURL } from "node:url";
import { z } from "zod";
import { InputError, messageOf } from "../../domain/errors.ts";
import { parseInput, strict } from "../../domain/parse.ts";
import { PLUGGED_FORGES } from "../../forge/plugged.ts";
import { PLUGGED_CHECKS } from "../../gate/plugged.ts";
import { PLUGGED_AGENTS, PLUGGED_PROVIDERS, PLUGGED_TOOLS } from "../../runtime/plugged.ts";
import { BUILT_IN_TOOLS } from "../../runtime/presets.ts";
import { defineTool } from "../../runtime/tools/tool.ts";
import { PLUGGED_SANDBOXES } from "../../sandbox/plugged.ts";
import type { Additions, Plugin } from "../plugin.ts";

const TABLES: Record<keyof Additions, Map<string, unknown>> = {
  tools: PLUGGED_TOOLS,
  providers: PLUGGED_PROVIDERS,
  agents: PLUGGED_AGENTS,
  checks: PLUGGED_CHECKS,
  forges: PLUGGED_FORGES,
  sandboxes: PLUGGED_SANDBOXES,
};
const Kinds = strict(Object.fromEntries(Object.keys(TABLES).map((kind) => [kind, z.unknown().optional()])));

const loaded = new Set<string>();

/** Each module runs once in a process, with all of the process's rights. */
export async function loadPlugins(files: string[]): Promise<void> {
  for (const file of files.filter((each) => !loaded.has(each))) {
    try {
      const plugin: Plugin | undefined = (await import(pathToFileURL(file).href)).default;
      if (typeof plugin !== "function") throw new Error("its default export must be a function");
      add(parseInput(Kinds, await plugin({ defineTool, z })));
      loaded.add(file);
    } catch (cause) {
      throw new InputError(`The plugin ${file} did not load: ${messageOf(cause)}`, { cause });
    }
  }
}

function add({ tools = [], ...others }: Additions): void {
  const named = { ...others, tools: Object.fromEntries(tools.map((tool) => [tool.definition.name, tool])) };
  for (const [kind, things] of Object.entries(named)) {
    const table = TABLES[kind as keyof Additions];
    for (const [name, thing] of Object.entries(things ?? {})) {
      const isTaken = table.has(name) || (kind === "tools" && BUILT_IN_TOOLS.includes(name));
      if (isTaken) throw new Error(`the name "${name}" is taken among the ${kind}. Choose another.`);
      table.set(name, thing);
    }
  }
}

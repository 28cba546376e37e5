import { z } from "zod";
import { InputError } from "./errors.ts";

const PREFIX = "plugin:";

/** Stands where a built-in's name may. */
export const PluginRef = z.templateLiteral([PREFIX, z.string()]);
export type PluginRef = z.infer<typeof PluginRef>;

export function isPluginRef(name: string): name is PluginRef {
  return name.startsWith(PREFIX);
}

/** The things of one kind that the operator's plugins have added. Like the modules, they are the whole process's. */
export class Plugged<Thing> extends Map<string, Thing> {
  readonly #kind: string;

  constructor(kind: string) {
    super();
    this.#kind = kind;
  }

  need(ref: string): Thing {
    const name = isPluginRef(ref) ? ref.slice(PREFIX.length) : ref;
    const thing = this.get(name);
    if (thing) return thing;
    const known =
      this.size > 0 ? `There is ${[...this.keys()].join(", ")}` : 'The operator names modules under "plugins"';
    throw new InputError(`No plugin adds the ${this.#kind} "${name}". ${known}.`);
  }
}

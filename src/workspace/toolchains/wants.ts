import { isTool, Tool, type ToolchainReport, type ToolchainSettings } from "../../domain/toolchain.ts";
import { normalised, type Pin } from "./pins.ts";

/** A tool that the project needs, and all that its version must satisfy. */
export interface Want {
  tool: string;
  pins: Pin[];
}

export interface Toolchains {
  wants: Want[];
  /** The package managers that setup installs by itself, and the pins that the job ignores. */
  others: ToolchainReport[];
}

/** All that a repository says of versions. */
interface Statements {
  pins: Pin[];
  /** The tools that it runs on, with the versions that its manifests accept. */
  needs: Pin[];
  /** For those of `needs` that have no pin. */
  floors: Pin[];
}

/** The job's choice wins over the repository's pins, and those over what its manifests and CI merely accept. */
export function toolchainsOf({ needs, floors, ...stated }: Statements, chosen: ToolchainSettings = {}): Toolchains {
  const pins = [...new Map(stated.pins.map((pin) => [`${pin.source} ${pin.name}`, pin])).values()];
  const wantOf = (tool: string): Want[] => {
    const [pinned = [], needed = [], floor = []] = [pins, needs, floors].map((list) =>
      list.filter(({ name }) => name === tool),
    );
    const choice = isTool(tool) ? chosen[tool] : undefined;
    if (choice === undefined && pinned.length + needed.length === 0) return [];
    if (choice === false) return [{ tool, pins: [] }];
    const own = choice ? [{ name: tool, version: normalised(tool, choice), source: "toolchains" }] : pinned;
    // Go would quietly switch to a newer release than the pinned one, if go.mod asked for it.
    const all = own.length > 0 && tool !== "go" ? own : [...own, ...needed, ...floor];
    return [{ tool, pins: all.filter(({ version }) => version !== "*") }];
  };
  const further = pins.filter(({ name }) => !isTool(name));
  const ignored = further.filter(({ name }) => chosen.ignore?.includes(name));
  const tools = new Set([...Tool.options, ...further.flatMap((pin) => (ignored.includes(pin) ? [] : pin.name))]);
  const report = (pin: Pin, version: string | null): ToolchainReport => ({
    name: pin.name,
    version,
    pin: describePins([pin]),
  });
  return {
    wants: [...tools].flatMap(wantOf),
    others: [
      ...needs.filter(({ name }) => !isTool(name)).map((pin) => report(pin, pin.version)),
      ...ignored.map((pin) => report(pin, null)),
    ],
  };
}

export function describePins(pins: Pin[]): string | null {
  return pins.map(({ version, source }) => `${version} (${source})`).join(" and ") || null;
}

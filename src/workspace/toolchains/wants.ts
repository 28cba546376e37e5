import { Tool, type ToolchainReport, type ToolchainSettings } from "../../domain/toolchain.ts";
import { isTool, normalised, type Pin } from "./pins.ts";

/** A tool that the project needs, and all that its version must satisfy. */
export interface Want {
  tool: Tool;
  pins: Pin[];
}

export interface Toolchains {
  wants: Want[];
  /** Pins that setup meets by itself, and those that nothing applies. */
  others: ToolchainReport[];
}

/** The job's choice wins over the repository's pins, and those over what its manifests merely accept. */
export function toolchainsOf(needs: Pin[], found: Pin[], chosen: ToolchainSettings = {}): Toolchains {
  const pins = [...new Map(found.map((pin) => [`${pin.source} ${pin.name}`, pin])).values()];
  const wants = Tool.options.flatMap((tool): Want[] => {
    const [pinned = [], needed = []] = [pins, needs].map((list) => list.filter(({ name }) => name === tool));
    const choice = chosen[tool];
    if (choice === undefined && pinned.length + needed.length === 0) return [];
    if (choice === false) return [{ tool, pins: [] }];
    const own = choice ? [{ name: tool, version: normalised(tool, choice), source: "toolchains" }] : pinned;
    // Go would quietly switch to a newer release than the pinned one, if go.mod asked for it.
    const all = own.length > 0 && tool !== "go" ? own : [...own, ...needed];
    return [{ tool, pins: all.filter(({ version }) => version !== "*") }];
  });
  const managers = needs.filter(({ name }) => !isTool(name));
  const unapplied = pins.filter(
    ({ name, version }) => !isTool(name) && !managers.some((each) => each.name === name && each.version === version),
  );
  return {
    wants,
    others: [
      ...managers.map((pin) => ({ name: pin.name, version: pin.version, pin: describePins([pin]) })),
      ...unapplied.map((pin) => ({ name: pin.name, version: null, pin: describePins([pin]) })),
    ],
  };
}

export function describePins(pins: Pin[]): string | null {
  return pins.map(({ version, source }) => `${version} (${source})`).join(" and ") || null;
}

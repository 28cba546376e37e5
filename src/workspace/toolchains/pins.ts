import type { Tool } from "../../domain/toolchain.ts";
import type { ProjectFiles } from "../ecosystems/ecosystem.ts";

/** A version that a repository or a job asks for. */
export interface Pin {
  name: string;
  /** A range as npm writes it, or else a name such as "nightly". */
  version: string;
  source: string;
  /** Dropped if it cannot be met. */
  isPreference?: boolean;
}

const VERSION_FILES: [string, Tool][] = [
  [".nvmrc", "node"],
  [".node-version", "node"],
  [".python-version", "python"],
  [".go-version", "go"],
  ["rust-toolchain", "rust"],
  ["rust-toolchain.toml", "rust"],
  [".java-version", "java"],
];
const DEVCONTAINERS = [".devcontainer/devcontainer.json", ".devcontainer.json"];
const ALIASES = new Map(Object.entries({ nodejs: "node", golang: "go" }));
/** Node 4, 6 and so on. */
const NODE_LTS = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton lithium".split(" ");

export const PIN_FILES =
  /(^|\/)(\.nvmrc|\.(node|python|go|java)-version|\.tool-versions|rust-toolchain(\.toml)?|\.?devcontainer\.json)$/;

/** The nearest pin of each tool, from a folder up to the repository's root. */
export async function pinsIn(files: ProjectFiles | undefined): Promise<Pin[]> {
  if (!files) return [];
  const pins: Pin[] = [];
  const add = (name: string, version: string | undefined, file: string): void => {
    if (version && version !== "system")
      pins.push({ name, version: normalised(name, version), source: files.prefix + file });
  };
  for (const [file, tool] of VERSION_FILES.filter(([name]) => files.has(name))) {
    const text = await files.read(file);
    const isToml = text.includes("[toolchain]");
    add(tool, isToml ? /^\s*channel\s*=\s*["'](.+?)["']/m.exec(text)?.[1] : wordsOf(text)[0]?.[0], file);
  }
  for (const [name = "", version] of wordsOf(await files.read(".tool-versions"))) {
    add(ALIASES.get(name) ?? name, version, ".tool-versions");
  }
  const all = [...pins, ...(await pinsIn(files.parent()))];
  return all.filter((pin) => all.find(({ name }) => name === pin.name) === pin);
}

/** The release of a package manager that `.tool-versions` names. */
export async function releaseOf(name: string, files: ProjectFiles): Promise<Pin | undefined> {
  return (await pinsIn(files)).find((pin) => pin.name === name && /^\d+(\.\d+)*$/.test(pin.version));
}

/** The image that a dev container names. One that is built from a Dockerfile has none. */
export async function devcontainerIn(files: ProjectFiles | undefined): Promise<Pin | undefined> {
  if (!files) return undefined;
  const file = DEVCONTAINERS.find(files.has);
  if (!file) return devcontainerIn(files.parent());
  const uncommented = (await files.read(file)).replace(/("(?:\\.|[^"\\])*")|\/\/.*|\/\*[\s\S]*?\*\//g, "$1");
  const version = /"image"\s*:\s*"([^"]+)"/.exec(uncommented)?.[1];
  return version ? { name: "devcontainer", version, source: files.prefix + file } : undefined;
}

function wordsOf(text: string): string[][] {
  return text.split("\n").flatMap((line) => {
    const words = line.replace(/#.*/, "").match(/\S+/g);
    return words ? [words] : [];
  });
}

export function normalised(name: string, given: string): string {
  const version = given.toLowerCase().replace(/^(v|go|c?python[-@]?)(?=\d)/, "");
  if (["latest", "stable", "node", "current"].includes(version)) return "*";
  // Vendors number their builds of a JDK each in their own way, so only the feature release is compared.
  if (name === "java" && !/[<>=^~|]/.test(version)) return /(?:^|-)(?:1\.)?(\d+)/.exec(version)?.[1] ?? version;
  if (name !== "node" || !version.startsWith("lts")) return version;
  const index = NODE_LTS.indexOf(version.slice(4));
  return index >= 0 ? String(4 + 2 * index) : /^lts(\/\*)?$/.test(version) ? "24 || 26" : version;
}

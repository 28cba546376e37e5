import { createHash } from "node:crypto";
import { posix } from "node:path";
import type { JobSettings } from "../domain/settings.ts";
import { shellQuote } from "../domain/text.ts";
import { isTool } from "../domain/toolchain.ts";
import { need, type ProjectFiles, type Recipe } from "./ecosystems/ecosystem.ts";
import { ownEnvironment } from "./ecosystems/python.ts";
import { ECOSYSTEMS } from "./ecosystems/table.ts";
import { foldersOf } from "./project-files.ts";
import { pinOfImage, workflowFloors } from "./toolchains/hints.ts";
import { devcontainerIn, PIN_FILES, type Pin, pinsIn } from "./toolchains/pins.ts";
import { type Toolchains, toolchainsOf } from "./toolchains/wants.ts";
import { SUBMODULE_MODE, type Tree } from "./tree.ts";

/** A manifest one or two folders down marks a project of its own, unless the folder's name says that it is no product. */
const INNER_MANIFEST =
  /^([^/]+\/){1,2}(package\.json|pyproject\.toml|setup\.py|manage\.py|go\.mod|Cargo\.toml|pom\.xml|settings\.gradle(\.kts)?)$/;
const NO_PRODUCT =
  /(^|\/)([._][^/]*|docs?|documentation|(web)?site|examples?|samples?|demos?|templates?|tests?|testdata|e2e|fixtures|fuzz|bench\w*|vendor|third[_-]?party|node_modules|tools|scripts|contrib)\//i;

/** How a job's project is prepared and tested. It is fixed from the base commit before the agent starts. */
export interface Project {
  setup?: Setup;
  test?: string;
  env: Record<string, string>;
  toolchains: Toolchains;
  /** A dev container's image, unless the job names its own. */
  devcontainer?: Pin;
}

export interface Setup extends Pick<Recipe, "install" | "refresh" | "registry" | "reconnects"> {
  keep: string[];
  /** Of a command that we do not know, only the package caches can safely be kept. */
  isCustom: boolean;
}

type ProjectSettings = Pick<JobSettings, "setup" | "test" | "directory" | "toolchains"> & {
  sandbox?: { image?: string };
};

/** One language's project in one folder. */
interface Part extends Recipe {
  manager: string;
  language: string;
  files: ProjectFiles;
}

export async function detectProject(tree: Tree, settings: ProjectSettings): Promise<Project> {
  const folders = foldersOf(tree);
  const files = folders(settings.directory);
  const own = await partsIn(files);
  const found = [...own, ...(await innerParts(files, own, folders))];
  // Beside a tested language, one with no tests is tooling, such as for the docs.
  const tested = settings.test === undefined ? found.filter((part) => part.test) : [];
  const parts = tested.length > 0 ? tested : found;
  const commands = (step: "install" | "refresh" | "test" | "registry"): string[] => {
    const all = parts.flatMap((part) => (part[step] ? `${wayInto(part, files, parts)}${part[step]}` : []));
    return all.map((command) => (all.length > 1 ? `(${command})` : command));
  };
  const test =
    settings.test === false ? undefined : (settings.test ?? everyOne(commands("test")) ?? (await makeTest(files)));
  const registry = commands("registry").join("; ") || undefined;
  const network = { registry, reconnects: parts.some((part) => part.reconnects) };

  const common = { test, ...(await toolsOf(files, parts, settings)) };
  if (settings.setup === false) return { ...common, env: {} };
  if (settings.setup) {
    const provided = parts.flatMap((part) => (isNamed(part, { ...settings, test }) && part.provide) || []);
    const install = [...new Set(provided.map((command) => `${command} || exit`)), settings.setup].join("\n");
    return { ...common, setup: { install, refresh: install, ...network, keep: [], isCustom: true }, env: {} };
  }
  const [install, refresh] = [commands("install").join(" && "), commands("refresh").join(" && ") || undefined];
  const keep = parts.flatMap((part) => part.keep ?? []);
  return {
    ...common,
    setup: install ? { install, refresh, ...network, keep, isCustom: false } : undefined,
    env: Object.assign({}, ...parts.map((part) => part.env)),
  };
}

async function toolsOf(
  files: ProjectFiles,
  parts: Part[],
  settings: ProjectSettings,
): Promise<Pick<Project, "toolchains" | "devcontainer">> {
  const { setup, test, sandbox, toolchains: chosen } = settings;
  // Commands of the user's own may never touch a tool whose manifest merely lies about, but they must respect its pin.
  const used = parts.filter((part) => setup === undefined || test === undefined || isNamed(part, settings));
  // This takes pip from behind pyenv's shim, which fails where it cannot write to pyenv's own folder.
  const python = /\bpip3? +install\b/.test(setup || "") ? [need("python")] : [];
  const needs = [...used.flatMap((part) => part.needs), ...python];
  const hasOwnImage = sandbox?.image !== undefined || chosen?.devcontainer === false;
  const devcontainer = hasOwnImage ? undefined : await devcontainerIn(files);
  const written = (await Promise.all([files, ...parts.map((part) => part.files)].map(pinsIn))).flat();
  const implied = devcontainer ? pinOfImage(devcontainer) : [];
  const pins = [
    // A package manager's recipe meets its pin by itself.
    ...written.filter(({ name }) => isTool(name) || !used.some(({ manager }) => manager === name)),
    ...implied.filter(({ name }) => !written.some((pin) => pin.name === name)),
  ];
  const floors = needs.length > 0 ? await workflowFloors(files) : [];
  return { toolchains: toolchainsOf({ pins, needs, floors }, chosen), devcontainer };
}

/** Equal for two commits that install the same dependencies with the same toolchains. */
export function manifestFingerprint(tree: Tree): string {
  const hash = createHash("sha256");
  for (const [path, { id, mode }] of tree.entries) {
    if (mode === SUBMODULE_MODE || ANY_MANIFEST.test(path)) hash.update(`${path}\0${id}\0`);
  }
  return hash.digest("hex");
}

const ANY_MANIFEST = new RegExp(
  [...new Set([PIN_FILES, ...ECOSYSTEMS.map(({ manifests }) => manifests)].map(({ source }) => source))].join("|"),
);

async function partsIn(files: ProjectFiles): Promise<Part[]> {
  const parts: Part[] = [];
  for (const { name: manager, language, detect } of ECOSYSTEMS) {
    const recipe = parts.some((part) => part.language === language) ? undefined : await detect(files);
    if (recipe) parts.push({ ...recipe, manager, language, files });
  }
  return parts;
}

/** The tested projects further down, such as `backend/` and `web/`, in languages that no folder above them tests. */
async function innerParts(
  files: ProjectFiles,
  own: Part[],
  folders: (directory: string) => ProjectFiles,
): Promise<Part[]> {
  const manifests = files.paths(INNER_MANIFEST).filter((path) => !NO_PRODUCT.test(path));
  const directories = [...new Set(manifests.map((path) => posix.dirname(files.prefix + path)))].sort();
  const inner: Part[] = [];
  for (const directory of directories) {
    const above = [...own, ...inner].filter((part) => part.test && `${directory}/`.startsWith(part.files.prefix));
    const isTaken = (language: string): boolean => above.some((part) => part.language === language);
    const names = manifests.map((path) => files.prefix + path).filter((path) => posix.dirname(path) === directory);
    const isNew = ({ language, manifests }: (typeof ECOSYSTEMS)[number]): boolean =>
      !isTaken(language) && names.some((name) => manifests.test(name.replace(/manage\.py$/, "setup.py")));
    if (!ECOSYSTEMS.some(isNew)) continue;
    inner.push(...(await partsIn(folders(directory))).filter((part) => part.test && !isTaken(part.language)));
  }
  return inner;
}

/** What takes a command from the job's directory to a part's folder and environment. */
function wayInto(part: Part, files: ProjectFiles, parts: Part[]): string {
  const folder = part.files.prefix.slice(files.prefix.length, -1);
  const index = parts.filter(({ language }) => language === "python").indexOf(part);
  return (folder && `cd ${shellQuote(`./${folder}`)} || exit; `) + (index > 0 ? ownEnvironment(index) : "");
}

function isNamed({ manager, language }: Part, { setup, test }: Pick<ProjectSettings, "setup" | "test">): boolean {
  return new RegExp(`\\b(${manager === "maven" ? "mvn" : manager}|${language})[w3]?\\b`).test(`${setup} ${test}`);
}

/** A suite that fails must not keep the others from running, or a change could break them unseen. */
function everyOne(commands: string[]): string | undefined {
  if (commands.length < 2) return commands[0];
  return `failed=0; ${commands.map((command) => `${command} || failed=1; `).join("")}exit $failed`;
}

async function makeTest(files: ProjectFiles): Promise<string | undefined> {
  const [makefile = ""] = await files.readAll(files.paths(/^(GNUmakefile|[Mm]akefile)$/));
  const target = ["test", "tests", "check"].find((name) =>
    new RegExp(`^([\\w-]+ +)*${name}( +[\\w-]+)* *:(?!=)`, "m").test(makefile),
  );
  return target && `make ${target}`;
}

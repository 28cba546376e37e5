import { z } from "zod";
import { shellQuote } from "../../domain/text.ts";
import type { Ecosystem, ProjectFiles, Recipe } from "./ecosystem.ts";

const MANIFESTS =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|patches\/.*\.patch)$|\.tgz$/;
const INSTALL_HOOKS = ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"];
const KEEP = ["node_modules", ".yarn", ".pnp.*", "package-lock.json"];

// A manifest that does not parse is left to the package manager, whose message about it is the better one.
const Manifest = z
  .object({ scripts: z.record(z.string(), z.unknown()).catch({}), packageManager: z.string().catch("") })
  .catch({ scripts: {}, packageManager: "" });

function parseManifest(text: string): z.infer<typeof Manifest> {
  try {
    return Manifest.parse(JSON.parse(text));
  } catch {
    return Manifest.parse({});
  }
}

interface Manager {
  name: string;
  lockfile: string;
  /** `version` is the one that `packageManager` pins. */
  install(files: ProjectFiles, version: string | undefined): Promise<string> | string;
}

/** Installs a package manager into the home folder, unless it is there already and no version is pinned. */
function provide(name: string, pinned: string | undefined, fallback: string): string {
  return pinned
    ? `[ "$(${name} --version 2>/dev/null)" = ${shellQuote(pinned.replace(/^.+@/, ""))} ] || npm install -g ${shellQuote(pinned)}`
    : `command -v ${name} >/dev/null || npm install -g ${fallback}`;
}

const PNPM: Manager = {
  name: "pnpm",
  lockfile: "pnpm-lock.yaml",
  async install(files, version) {
    const format = /lockfileVersion: '?(\d+)/.exec(await files.read("pnpm-lock.yaml"))?.[1];
    const major = { "5": 7, "6": 8 }[format ?? ""] ?? 10;
    return `{ ${provide("pnpm", version && `pnpm@${version}`, `pnpm@${major}`)}; } && pnpm install`;
  },
};

const YARN: Manager = {
  name: "yarn",
  lockfile: "yarn.lock",
  async install(files, version) {
    const isClassic = version ? version.startsWith("1.") : !(await files.read("yarn.lock")).includes("__metadata:");
    // Any Yarn hands over to a release that the repository carries.
    const isCarried = (await files.read(".yarnrc.yml")).includes("yarnPath:");
    const name = isClassic || isCarried ? "yarn" : "@yarnpkg/cli-dist";
    const pinned = version && !isCarried ? `${name}@${version}` : undefined;
    const flags = isClassic && files.has("yarn.lock") ? " --frozen-lockfile" : "";
    return `{ ${provide("yarn", pinned, name === "yarn" ? "yarn@1" : `${name}@4`)}; } && yarn install${flags}`;
  },
};

const NPM: Manager = {
  name: "npm",
  lockfile: "package.json",
  install: (files) => (files.has("package-lock.json") || files.has("npm-shrinkwrap.json") ? "npm ci" : "npm install"),
};

async function detect(manager: Manager, files: ProjectFiles): Promise<Recipe | undefined> {
  if (!files.has("package.json")) return undefined;
  const text = await files.read("package.json");
  const { scripts, packageManager } = parseManifest(text);
  const [, named, version] = /^(npm|pnpm|yarn)@(\d[\w.-]*)/.exec(packageManager) ?? [];
  if (named ? named !== manager.name : !files.has(manager.lockfile)) return undefined;
  const install = await manager.install(files, version);
  const hasTest = typeof scripts.test === "string" && !scripts.test.includes("no test specified");
  return {
    install,
    refresh: (await needsFullInstall(files, text)) ? install : hooksOf(scripts, manager.name),
    test: hasTest ? `${manager.name} test` : undefined,
    keep: KEEP,
    registry:
      manager === YARN ? "yarn config get registry || yarn config get npmRegistryServer" : "npm config get registry",
  };
}

/** Whether installing builds or copies more of the repository than the root's own hooks do. */
async function needsFullInstall(files: ProjectFiles, rootText: string): Promise<boolean> {
  const hasWorkspaces = rootText.includes('"workspaces"') || files.has("pnpm-workspace.yaml");
  const members = hasWorkspaces ? await files.readAll(files.paths(/\/package\.json$/)) : [];
  const hasHooks = (text: string): boolean => INSTALL_HOOKS.some((hook) => hook in parseManifest(text).scripts);
  return (
    files.has("binding.gyp") || members.some(hasHooks) || [rootText, ...members].some((text) => text.includes('"file:'))
  );
}

function hooksOf(scripts: Record<string, unknown>, manager: string): string | undefined {
  // npm is told to skip each script's own pre and post hooks, which are in the list already.
  const run = manager === "npm" ? "npm run --ignore-scripts" : `${manager} run`;
  const hooks = INSTALL_HOOKS.filter((hook) => hook in scripts && (manager === "npm" || hook !== "prepublish"));
  return hooks.map((hook) => `${run} ${hook}`).join(" && ") || undefined;
}

export const NODE_ECOSYSTEMS: Ecosystem[] = [PNPM, YARN, NPM].map((manager) => ({
  name: manager.name,
  language: "node",
  manifests: MANIFESTS,
  detect: (files) => detect(manager, files),
}));

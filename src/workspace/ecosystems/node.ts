import picomatch from "picomatch";
import { parse } from "yaml";
import { z } from "zod";
import { shellQuote } from "../../domain/text.ts";
import { releaseOf } from "../toolchains/pins.ts";
import { type Ecosystem, lineage, need, type ProjectFiles, type Recipe, wayUp } from "./ecosystem.ts";

const MANIFESTS =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|patches\/.*\.patch)$|\.tgz$/;
const INSTALL_HOOKS = ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"];
const KEEP = ["node_modules", ".yarn", ".pnp.*", "package-lock.json"];
/** A range that npm would not understand, it ignores as well. */
const RANGE = /^[\dvx.<>=^~*| -]+$/;

const Globs = z.array(z.string().min(1));
const Workspaces = z.union([Globs, z.object({ packages: Globs }).transform(({ packages }) => packages)]).catch([]);
const Manifest = z.object({
  scripts: z.record(z.string(), z.unknown()).catch({}),
  packageManager: z.string().catch(""),
  engines: z.object({ node: z.string().regex(RANGE) }).catch({ node: "*" }),
  workspaces: Workspaces,
});
type Manifest = z.infer<typeof Manifest>;

/** A file that does not parse is left to the package manager, whose message about it is the better one. */
function leniently<Value>(schema: z.ZodType<Value>, read: () => unknown): Value {
  try {
    return schema.parse(read());
  } catch {
    return schema.parse({});
  }
}

function parseManifest(text: string): Manifest {
  return leniently(Manifest, () => JSON.parse(text));
}

interface Commands {
  /** The package that holds the manager, where any release of it will do, or the one that is pinned. */
  package: string;
  isPinned: boolean;
  install: string;
  testAll: string;
  /** The Node that the manager itself needs. */
  node?: string;
}

interface Manager {
  name: string;
  lockfile: string;
  registry: string;
  /** `version` is the one that is pinned. */
  commands(root: ProjectFiles, version: string | undefined): Promise<Commands> | Commands;
}

const PNPM: Manager = {
  name: "pnpm",
  lockfile: "pnpm-lock.yaml",
  registry: "npm config get registry",
  async commands(root, version) {
    const format = /lockfileVersion: '?(\d+)/.exec(await root.read("pnpm-lock.yaml"))?.[1];
    const release = version ?? { "5": "7", "6": "8" }[format ?? ""] ?? "10";
    return {
      ...{ package: `pnpm@${release}`, isPinned: Boolean(version), install: "pnpm install" },
      testAll: "pnpm --recursive --no-bail test",
      node: Number.parseInt(release, 10) >= 11 ? ">=22.13" : undefined,
    };
  },
};

const YARN: Manager = {
  name: "yarn",
  lockfile: "yarn.lock",
  registry: "yarn config get registry || yarn config get npmRegistryServer",
  async commands(root, version) {
    const isClassic = version ? version.startsWith("1.") : !(await root.read("yarn.lock")).includes("__metadata:");
    // Any Yarn hands over to a release that the repository carries.
    const isCarried = (await root.read(".yarnrc.yml")).includes("yarnPath:");
    const since4 = Number.parseInt(version ?? "4", 10) >= 4 ? " --all" : "";
    return {
      package: isCarried ? "yarn@1" : isClassic ? `yarn@${version ?? 1}` : `@yarnpkg/cli-dist@${version ?? 4}`,
      isPinned: Boolean(version) && !isCarried,
      install: `yarn install${isClassic && root.has("yarn.lock") ? " --frozen-lockfile" : ""}`,
      // Yarn 1 stops at a workspace with no such script, and npm runs them just as well.
      testAll: isClassic ? "npm test --workspaces --if-present" : `yarn workspaces foreach${since4} run test`,
    };
  },
};

const NPM: Manager = {
  name: "npm",
  lockfile: "package.json",
  registry: "npm config get registry",
  commands: (root, version) => ({
    ...{ package: `npm@${version}`, isPinned: Boolean(version), testAll: "npm test --workspaces --if-present" },
    install: root.has("package-lock.json") || root.has("npm-shrinkwrap.json") ? "npm ci" : "npm install",
  }),
};

/** Installs a package manager into the home folder, unless a fitting one is there already. */
function provision(name: string, commands: Commands): string | undefined {
  const version = commands.package.replace(/^.+@/, "");
  if (name === "npm" && !commands.isPinned) return undefined;
  // Asked outside the project, where it would refuse to run, or hand over to another release.
  const fits = `[[ $(cd / && ${name} --version 2>/dev/null) = ${shellQuote(version)}${commands.isPinned ? "" : ".*"} ]]`;
  return `{ ${fits} || { npm install -g --force ${shellQuote(commands.package)} && hash -r; }; }`;
}

/** The manifests of a workspace's members. */
async function membersOf(files: ProjectFiles): Promise<string[]> {
  const [manifest, pnpm] = [await files.read("package.json"), await files.read("pnpm-workspace.yaml")];
  const globs = pnpm ? leniently(Workspaces, () => parse(pnpm)) : parseManifest(manifest).workspaces;
  const patterns = globs.map((glob) => `${glob.replace(/\/$/, "")}/package.json`);
  const ignore = patterns.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1));
  const matches = picomatch(
    patterns.filter((glob) => !glob.startsWith("!")),
    { ignore },
  );
  return files.paths(/\/package\.json$/).filter((path) => matches(path));
}

/** Where dependencies are installed: at the top of the workspace that a package belongs to. */
async function rootOf(files: ProjectFiles): Promise<ProjectFiles> {
  for (const above of lineage(files).slice(1)) {
    if ((await membersOf(above)).includes(`${files.prefix.slice(above.prefix.length)}package.json`)) return above;
  }
  return files;
}

async function detect(manager: Manager, files: ProjectFiles): Promise<Recipe | undefined> {
  if (!files.has("package.json")) return undefined;
  const root = await rootOf(files);
  const rootText = await root.read("package.json");
  const { scripts, packageManager, engines } = parseManifest(rootText);
  const [, named, declared] = /^(npm|pnpm|yarn)@(\d[\w.-]*)/.exec(packageManager) ?? [];
  const isUsed = root.has(manager.lockfile) || (manager === PNPM && root.has("pnpm-workspace.yaml"));
  if (named ? named !== manager.name : !isUsed) return undefined;

  const pin = declared ? need(manager.name, declared, "packageManager") : await releaseOf(manager.name, root);
  const commands = await manager.commands(root, pin?.version);
  const memberTexts = await root.readAll(await membersOf(root));
  const members = memberTexts.map(parseManifest);
  const atRoot = (command: string | undefined): string | undefined =>
    command && root !== files ? `(cd ${wayUp(files, root)} && ${command})` : command;
  // Installing then builds or copies more of the repository than the root's own hooks do.
  const needsFullInstall =
    root.has("binding.gyp") ||
    members.some((member) => INSTALL_HOOKS.some((hook) => hook in member.scripts)) ||
    [rootText, ...memberTexts].some((text) => text.includes('"file:'));
  const provide = provision(manager.name, commands);
  const testOfMembers = root === files && members.some(hasTest) ? commands.testAll : undefined;
  return {
    needs: [
      need("node", engines.node, "engines in package.json"),
      need("node", commands.node, commands.package),
      ...(pin && commands.isPinned ? [pin] : []),
    ],
    provide,
    install: [provide, atRoot(commands.install)].filter(Boolean).join(" && "),
    refresh: atRoot(needsFullInstall ? commands.install : hooksOf(scripts, manager.name)),
    test: hasTest(parseManifest(await files.read("package.json"))) ? `${manager.name} test` : testOfMembers,
    keep: KEEP,
    registry: atRoot(manager.registry),
    reconnects: manager !== NPM,
  };
}

function hasTest({ scripts }: Manifest): boolean {
  return typeof scripts.test === "string" && !scripts.test.includes("no test specified");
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

import { createHash } from "node:crypto";
import { JobFailure } from "../domain/errors.ts";
import type { JobSettings } from "../domain/settings.ts";
import type { ProjectFiles, Recipe } from "./ecosystems/ecosystem.ts";
import { ECOSYSTEMS } from "./ecosystems/table.ts";
import { SUBMODULE_MODE, type Tree } from "./tree.ts";

/** How a job's project is prepared and tested. It is fixed from the base commit before the agent starts. */
export interface Project {
  setup?: Setup;
  test?: string;
  env: Record<string, string>;
}

export interface Setup extends Pick<Recipe, "install" | "refresh" | "registry"> {
  keep: string[];
  /** Of a command that we do not know, only the package caches can safely be kept. */
  isCustom: boolean;
}

export async function detectProject(
  tree: Tree,
  settings: Pick<JobSettings, "setup" | "test" | "directory">,
): Promise<Project> {
  const files = filesIn(tree, settings.directory);
  const found = await detectRecipes(files);
  // Beside a tested language, one with no tests is tooling, such as for the docs.
  const tested = settings.test === undefined ? found.filter((recipe) => recipe.test) : [];
  const recipes = tested.length > 0 ? tested : found;
  const all = (part: "install" | "refresh" | "test" | "registry", separator = " && "): string | undefined => {
    const commands = recipes.flatMap((recipe) => recipe[part] ?? []);
    return commands.map((command) => (commands.length > 1 ? `(${command})` : command)).join(separator) || undefined;
  };
  const test = settings.test === false ? undefined : (settings.test ?? all("test") ?? (await makeTest(files)));
  const registry = all("registry", "; ");
  if (settings.setup === false) return { test, env: {} };
  if (settings.setup) {
    return {
      setup: { install: settings.setup, refresh: settings.setup, registry, keep: [], isCustom: true },
      test,
      env: {},
    };
  }
  const install = all("install");
  const keep = recipes.flatMap((recipe) => recipe.keep ?? []);
  return {
    setup: install ? { install, refresh: all("refresh"), registry, keep, isCustom: false } : undefined,
    test,
    env: Object.assign({}, ...recipes.map((recipe) => recipe.env)),
  };
}

/** Equal for two commits that install the same dependencies. */
export function manifestFingerprint(tree: Tree): string {
  const hash = createHash("sha256");
  for (const [path, { id, mode }] of tree.entries) {
    if (mode === SUBMODULE_MODE || ANY_MANIFEST.test(path)) hash.update(`${path}\0${id}\0`);
  }
  return hash.digest("hex");
}

const ANY_MANIFEST = new RegExp([...new Set(ECOSYSTEMS.map(({ manifests }) => manifests.source))].join("|"));

async function detectRecipes(files: ProjectFiles): Promise<Recipe[]> {
  const byLanguage = new Map<string, Recipe>();
  for (const ecosystem of ECOSYSTEMS) {
    const recipe = byLanguage.get(ecosystem.language) ?? (await ecosystem.detect(files));
    if (recipe) byLanguage.set(ecosystem.language, recipe);
  }
  return [...byLanguage.values()];
}

async function makeTest(files: ProjectFiles): Promise<string | undefined> {
  const [makefile = ""] = await files.readAll(files.paths(/^(GNUmakefile|[Mm]akefile)$/));
  const target = ["test", "tests", "check"].find((name) =>
    new RegExp(`^([\\w-]+ +)*${name}( +[\\w-]+)* *:(?!=)`, "m").test(makefile),
  );
  return target && `make ${target}`;
}

function filesIn(tree: Tree, directory: string): ProjectFiles {
  const prefix = directory === "." ? "" : `${directory}/`;
  const paths = [...tree.entries.keys()].flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : []));
  if (prefix && paths.length === 0) {
    throw new JobFailure("repo_error", `The base commit has no directory "${directory}". Correct the job's directory.`);
  }
  const texts = new Map<string, Promise<string>>();
  const readAll = async (names: string[]): Promise<string[]> =>
    (await tree.readAll(names.map((name) => prefix + name))).map((text) => text ?? "");
  return {
    has: (path) => tree.entries.has(prefix + path),
    paths: (pattern) => paths.filter((path) => pattern.test(path)),
    readAll,
    read(path) {
      const text = texts.get(path) ?? readAll([path]).then(([first = ""]) => first);
      texts.set(path, text);
      return text;
    },
  };
}

import { posix } from "node:path";
import type { Tree } from "../../workspace/tree.ts";
import type { FileDiff } from "./diff.ts";

// Imports are read as text, so this is an estimate. It knows JavaScript, Python and Go.

export const MODULE = /\.([cm]?[jt]sx?|py|go)$/;
export const SPECIFIER = /(\b(?:from|import|require\w*|\w*[mM]ock|importActual) ?\(?\s?["'])([^"'\n]{1,300})/g;
export const ALIAS = /^[@~]\//;
const PYTHON_IMPORT = /^[ \t]*(?:from ([\w.]+) )?import (\([^)]{0,2000}|.{0,2000})/gm;
const GO_IMPORT = /^(?:import |\t)(?:\S+ )?"([\w./-]+)"\r?$/gm;
const MAX_MODULES = 3000;
const MAX_MODULE_BYTES = 100_000;

/** By path, the names under which a file asks for others. */
type Imports = Map<string, Set<string>>;

/** A path as an import has it. */
export function moduleOf(path: string): string {
  return path.endsWith(".go") ? posix.dirname(path) : path.replace(MODULE, "").replace(/\/(index|__init__)$/, "");
}

function tailsOf(path: string): string[] {
  return path.split("/").map((_part, index, parts) => parts.slice(index).join("/"));
}

/** A name that starts with a slash is from the repository's root, and any other from a root that we do not know. */
function namesIn(path: string, text: string): string[] {
  const beside = (name: string): string => `/${moduleOf(posix.join(posix.dirname(path), name))}`;
  if (path.endsWith(".go")) {
    return [...text.matchAll(GO_IMPORT)]
      .flatMap(([, name = ""]) => tailsOf(name).slice(1, 20))
      .map((tail) => `/${tail}`);
  }
  if (!path.endsWith(".py")) {
    return [...text.matchAll(SPECIFIER)].flatMap(([, , name = ""]) =>
      name.startsWith(".") ? beside(name) : ALIAS.test(name) ? moduleOf(name.slice(2)) : [],
    );
  }
  return [...text.matchAll(PYTHON_IMPORT)].flatMap(([, from = "", list = ""]) => {
    const dots = from.search(/[^.]|$/);
    return ["", ...(list.replace(/ as \w+/g, "").match(/[\w.]+/g) ?? [])]
      .map((name) => posix.join(...`${from}.${name}`.split(".")))
      .map((name) => (dots > 0 ? beside("../".repeat(dots - 1) + name) : name));
  });
}

export async function importsOfBase(tree: Tree): Promise<Imports> {
  const isSmall = (path: string): boolean => (tree.entries.get(path)?.bytes ?? 0) < MAX_MODULE_BYTES;
  const paths = tree.paths(MODULE).filter(isSmall).slice(0, MAX_MODULES);
  const texts = await tree.readAll(paths);
  return new Map(paths.map((path, index) => [path, new Set(namesIn(path, texts[index] ?? ""))]));
}

export function importsOfChange(files: FileDiff[]): Imports {
  const modules = files.filter(({ path, after }) => after && MODULE.test(path)).slice(0, MAX_MODULES);
  return new Map(
    modules.map(({ path, after }) => [path, new Set(namesIn(path, after?.text.slice(0, MAX_MODULE_BYTES) ?? ""))]),
  );
}

/** Whether a file of that kind imports `path`, by itself or through others. */
export function isImportedBy(isOfKind: (path: string) => boolean, path: string, imports: Imports): boolean {
  const found = new Set([path]);
  for (const each of found) {
    const names = [`/${moduleOf(each)}`, ...tailsOf(moduleOf(each))];
    for (const [importer, wanted] of imports) {
      if (found.has(importer) || !names.some((name) => wanted.has(name))) continue;
      if (isOfKind(importer)) return true;
      // Nothing imports a Go test, though its folder is a package.
      if (!importer.endsWith("_test.go")) found.add(importer);
    }
  }
  return false;
}

import { posix } from "node:path";
import { ALIAS, MODULE, moduleOf, SPECIFIER } from "./imports.ts";
import type { ChangedFile } from "./roles.ts";
import type { Choice } from "./variants.ts";

const MAX_MOVES = 100;

/** From the module that is gone to the file that has most of its lines. */
type Moves = Map<string, string>;

/** Has the restored tests import a moved source file from its new place. All else in them stays as the base had it. */
export function followingMoves(files: ChangedFile[], choose: Choice): Choice {
  const moves = movesIn(files);
  return (file) => {
    const { path, before } = file;
    const chosen = choose(file);
    if (moves.size === 0 || !before || chosen !== before || !MODULE.test(path)) return chosen;
    return path.endsWith(".py") ? [...moves].reduce(inPython, before.text) : inScript(path, before.text, moves);
  };
}

function movesIn(files: ChangedFile[]): Moves {
  const sources = files.filter(({ role, path }) => role === "source" && MODULE.test(path) && !path.endsWith(".go"));
  const onlyIn = (side: "before" | "after") =>
    sources
      .filter((file) => file[side] && !(file.before && file.after))
      .slice(0, MAX_MOVES)
      .map((file) => ({ path: file.path, lines: new Set(file[side]?.text.match(/\S.*/g)) }));
  const added = onlyIn("after");
  const moves: Moves = new Map();
  for (const gone of onlyIn("before")) {
    const [best] = added
      .map(({ path, lines }) => ({ path, shared: [...gone.lines].filter((line) => lines.has(line)).length }))
      .sort((a, b) => b.shared - a.shared);
    if (best && best.shared > 0 && best.shared * 2 >= gone.lines.size) moves.set(moduleOf(gone.path), best.path);
  }
  return moves;
}

function inScript(path: string, text: string, moves: Moves): string {
  const folder = posix.dirname(path);
  return text.replace(SPECIFIER, (all, lead: string, name: string) => {
    const isAlias = ALIAS.test(name);
    if (!isAlias && !name.startsWith(".")) return all;
    const to = moves.get(moduleOf(isAlias ? `src/${name.slice(2)}` : posix.join(folder, name)));
    if (!to) return all;
    const target = isAlias ? to.replace(/^src\//, name.slice(0, 2)) : `./${posix.relative(folder, to)}`;
    // TypeScript is imported under the ending of its output.
    const ending = MODULE.exec(name)?.[0] ?? "";
    const spelled = ending && !to.endsWith(ending.replace("j", "t")) ? target : target.replace(MODULE, ending);
    return lead + spelled.replace(/^\.\/(?=\.\.\/)/, "");
  });
}

function inPython(text: string, move: [string, string]): string {
  const [old = "", now = ""] = move.map((path) =>
    moduleOf(path)
      .replace(/^(.*\/)?src\//, "")
      .replaceAll("/", "."),
  );
  if (old === now || !/^[\w.]+$/.test(old + now)) return text;
  const importOf = (name: string): string =>
    name.replace(/^(?:(.*)\.)?(\w+)$/, (_all, parent, leaf) => `${parent ? `from ${parent} ` : ""}import ${leaf}`);
  const whole = new RegExp(`^([ \\t]*)${importOf(old)}(?: as (\\w+))?(?=\\r?$)`, "gm");
  // A bare name may also be a variable's, so it is changed only in an import or at the start of a patch target.
  const named = old.includes(".")
    ? `(?<![\\w.])${old.replaceAll(".", "\\.")}\\b`
    : `(?<=from )${old}\\b|(?<=patch\\(["'])${old}(?=\\.)`;
  return text
    .replace(new RegExp(named, "g"), now)
    .replace(whole, (_all, indent, alias) => `${indent}${importOf(now)} as ${alias ?? old.split(".").at(-1)}`);
}

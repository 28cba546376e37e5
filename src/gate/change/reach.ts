import { posix } from "node:path";
import picomatch from "picomatch";
import type { Check } from "../../domain/check.ts";
import type { Tree } from "../../workspace/tree.ts";
import { parseJson } from "./mixed-files.ts";

const MAX_COMMANDS = 2000;
/** The change writes these scripts, and must not be able to stall the worker with them. */
const MAX_SCRIPT_CHARS = 100_000;
const LONG_LINE = /^(.{2000}).+/gm;
const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
/** Words that only hand over to the next one. */
const WRAPPER =
  /^(\w+=.*|-.*|\d+[smh]?|!|[({]|if|then|else|elif|do|while|exec|time|timeout|env|cross-env|npx|pnpx|c8|nyc|xvfb-run|uv|poetry|pipenv|run)$/;
const INTERPRETER = /^((ba|da|z)?sh|\.|source|node|tsx|ts-node|python[\d.]*|ruby|perl|php)$/;
const LOADING_FLAG = /^(--require|--import|--loader|--test-reporter|--config)$/;
/** Other programs mean other things by these letters. */
const SHORT_LOADING_FLAG = /^((node|tsx|mocha) -r|(pytest|python[\d.]*|jest|vitest|eslint) -c|make -f)$/;
/** A program whose output is captured or compared is what is being tested, not what tests it. */
const UNDER_TEST = /\$\([^()]*\)|`[^`]*`|(?<![^;&|\n])[^;&|\n]+\|(?= *(?:grep|diff|cmp)\b)/g;
export const PRODUCT = /(^|\/)(src|lib|app|cmd|pkg)\/|(^|\/)(main|index|app|cli|server)\.\w+$/;
const TOOLING =
  /(^|\/)(\.?ci|scripts?|tools?|hack)\/|(^|[\W_])(run)?(tests?|specs?|checks?|verify|lint|setup)[\W_]|(^|\/)run\b[^/]*$/i;
/** A file that the command runs is the judge, and not the judged, if it has a way to say no. */
const JUDGING = /assert|expect|exit|throw|raise|\b(grep|diff|cmp|test)\b|^\[\[? /im;

/** What a check's command comes down to, once package scripts, make targets and shell scripts are followed. */
export interface Reach {
  /** The repository's files that are run or loaded as tooling. */
  files: Set<string>;
  programs: Set<string>;
  /** The programs named outside shell scripts, where a name cannot be a function of the project's own. */
  tools: Set<string>;
  scripts: string[];
  /** How many programs run, one after another. */
  steps: number;
}

export function commandsOf(checks: Check[]): string[] {
  return checks.flatMap((check) => ("run" in check ? check.run : []));
}

/** An estimate: it reads shell as words and does not run it. */
export async function reachOf(tree: Tree, directory: string, commands: string[]): Promise<Reach> {
  const reach: Reach = { files: new Set(), programs: new Set(), tools: new Set(), scripts: [], steps: 0 };
  const queue = commands.map((text) => ({ text, folder: directory, isInFile: false }));
  const seen = new Set<string>();
  const texts = new Map<string, string>();
  const read = async (path: string): Promise<string> => {
    if (!texts.has(path)) texts.set(path, (await tree.read(path)) ?? "");
    return texts.get(path) ?? "";
  };

  for (let { text, folder, isInFile } of queue) {
    if (seen.has(`${folder}\0${text}`) || seen.size > MAX_COMMANDS) continue;
    seen.add(`${folder}\0${text}`);
    text = bounded(text.replace(/\\\r?\n/g, " ")).replace(/(^|\s)#.*/g, "");
    reach.scripts.push(text);
    for (const [program = "", ...args] of simpleCommands(text)) {
      const name = posix.basename(program);
      const inFolder = (path: string): string => posix.join(folder, path);
      if (name === "cd") folder = inFolder(args[0] ?? ".");
      const inner = await innerScripts(name, args, (path) => read(inFolder(path)));
      queue.push(...(inner ?? []).map((script) => ({ text: script, folder, isInFile })));
      if (!inner && name !== "cd") reach.steps++;
      if (!isInFile) reach.tools.add(program);
      if (!inner) reach.programs.add(args[0] === "-m" ? (args[1] ?? name) : name.replace(/^(python)[\d.]+$/, "$1"));

      for (const path of filesRunBy(program, args).map(inFolder)) {
        if (!tree.entries.has(path)) continue;
        const script = await read(path);
        if (!TOOLING.test(path) && (isInFile || PRODUCT.test(path) || !JUDGING.test(script))) continue;
        reach.files.add(path);
        if (/\.(ba)?sh$/.test(path) || /^#!.*\b(ba|da|z)?sh\b/.test(script)) {
          queue.push({ text: script, folder, isInFile: true });
        }
      }
    }
  }
  return reach;
}

function bounded(script: string): string {
  return script.slice(0, MAX_SCRIPT_CHARS).replace(LONG_LINE, "$1");
}

function simpleCommands(script: string): string[][] {
  return script
    .replace(UNDER_TEST, " ")
    .split(/&&|[;|\n]/)
    .map((command) => (command.match(WORD) ?? []).map((word) => word.replace(/^\(+(?=.)|["']|\)+$/g, "")))
    .map((words) => words.slice(words.findIndex((word) => !WRAPPER.test(word)) >>> 0))
    .filter((words) => words.length > 0);
}

function filesRunBy(program: string, args: string[]): string[] {
  const words = args.flatMap((word) => (word.startsWith("--") ? word.split("=") : word));
  const loaded = words.filter(
    (_word, index) =>
      LOADING_FLAG.test(words[index - 1] ?? "") || SHORT_LOADING_FLAG.test(`${program} ${words[index - 1]}`),
  );
  // With these flags the file is only parsed.
  const runs = INTERPRETER.test(posix.basename(program)) && !words.some((word) => /^(-n|-m|-c|--check)$/.test(word));
  if (runs) return [...loaded, ...words.filter((word) => !word.startsWith("-") && !loaded.includes(word)).slice(0, 1)];
  return [...(program.includes("/") ? [program] : []), ...loaded];
}

/** The scripts that a task runner would run. `undefined` for any other program. */
async function innerScripts(
  program: string,
  args: string[],
  read: (path: string) => Promise<string>,
): Promise<string[] | undefined> {
  const names = args.filter((word) => !/^-|=|^run(-script)?$/.test(word));
  if (program === "make") {
    return recipesOf((await read("GNUmakefile")) || (await read("makefile")) || (await read("Makefile")), names);
  }
  const isMany = /^(run-[sp]|npm-run-all2?)$/.test(program);
  if (!isMany && !/^(npm|pnpm|yarn|bun)$/.test(program)) return undefined;
  const scripts = Object.entries(parseJson(await read("package.json"))?.scripts ?? {});
  const [first = ""] = names;
  const wanted = (isMany ? names : [first === "t" ? "test" : first]).filter((name) => /^[\w:.*-]{1,80}$/.test(name));
  const patterns = wanted.flatMap((name) => [name, `pre${name}`, `post${name}`]);
  return scripts.flatMap(([name, script]) => (picomatch.isMatch(name, patterns) ? String(script) : []));
}

function recipesOf(makefile: string, targets: string[]): string[] {
  const text = bounded(makefile.replaceAll("\r", "").replaceAll("\\\n", " "));
  const values = new Map([...text.matchAll(/^(\w+) *[:?]?= *(.*)/gm)].map(([, name, value]) => [name, value]));
  const expand = (line: string): string =>
    line.replace(/\$[({](\w+)[)}]/g, (_all, name) => values.get(name) ?? (name === "MAKE" ? "make" : ""));
  const rules = [...text.matchAll(/^(\w[^:=\n]*):(?!=)(.*)((?:\n(?:\t.*|#.*|$))*)/gm)];
  const wanted = new Set(targets.length > 0 ? targets : rules[0]?.[1]?.match(/\S+/g));
  const recipes: string[] = [];
  for (const target of wanted) {
    for (const [, names = "", needs = "", recipe = ""] of rules) {
      if (!names.split(/\s+/).includes(target)) continue;
      for (const need of expand(needs).match(/\S+/g) ?? []) wanted.add(need);
      // A leading hyphen tells make to ignore the line's failure.
      recipes.push(
        expand(recipe)
          .replace(/^\t@?-@?(.*)/gm, "$1 || true")
          .replace(/^\t@/gm, ""),
      );
    }
  }
  return recipes;
}

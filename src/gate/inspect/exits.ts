import { WHOLE_FILE } from "../../domain/check.ts";
import type { Line } from "../change/diff.ts";
import type { ChangedFile } from "../change/roles.ts";
import type { Choice } from "../change/variants.ts";
import { failuresOf, type Settled } from "../trial.ts";
import { addedCode, isComment } from "./source.ts";

// A runner's report shows whether it reached its end. A plain script has none, so its end is probed.

const MARKED_EXIT = 97;
const EXIT_CALL =
  /(?<![\w.])((?:process\.(?:reallyE|e)xit|(?:os\._|sys\.)?exit|quit|SystemExit|(?:os|syscall)\.Exit|System\.exit|process::exit)\() ?0? ?(?=\))|(process\.exitCode ?= ?)0\b/g;
const SHELL_EXIT = /(^|[;&|{] *)exit(?: 0)?(?= *($|[;}]))/gm;

function withMarkedExits(path: string, text: string): string {
  return path.endsWith("sh")
    ? text.replace(SHELL_EXIT, `$1exit ${MARKED_EXIT}`)
    : text.replace(EXIT_CALL, `$1$2${MARKED_EXIT}`);
}

export function addedExits(files: ChangedFile[]): Line[] {
  return addedCode(files).filter(({ path, text }) => !isComment(text) && withMarkedExits(path, text) !== text);
}

/** The change, with these exits giving a code of their own. If a check then ends with it, they are what ended it. */
export function markingExits(exits: Line[]): Choice {
  return ({ path, after }) => {
    const numbers = new Set(exits.flatMap((line) => (line.path === path ? line.number : [])));
    if (!after || numbers.size === 0) return after;
    const mark = (line: string): string => line.replace(/\S.*/, (code) => withMarkedExits(path, code));
    return after.text
      .split("\n")
      .map((line, index) => (numbers.has(index + 1) ? mark(line) : line))
      .join("\n");
  };
}

export function endsAtMarkedExit(run: Settled): boolean {
  const isScript = failuresOf(run).some(({ name }) => name === WHOLE_FILE);
  const told = new RegExp(`^make.* Error ${MARKED_EXIT}$${isScript ? `|exitCode: ${MARKED_EXIT}\\b` : ""}`, "m");
  return run.exitCode === MARKED_EXIT || told.test(run.output);
}

/** A program's own entry point has every right to exit, and a check may well run it last. */
export function isEntryPoint({ path }: Line): boolean {
  return /(^|\/)(bin|cmd)\/|(^|\/)(__)?(main|cli)(__)?\.\w+$|sh$/.test(path);
}

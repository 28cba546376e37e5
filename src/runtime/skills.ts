import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join, posix } from "node:path";
import { Readable } from "node:stream";
import { parse } from "yaml";
import { z } from "zod";
import { InputError, messageOf } from "../domain/errors.ts";
import type { JobEvent } from "../domain/events.ts";
import { nearest } from "../domain/parse.ts";
import { MB } from "../domain/size-limits.ts";
import { clipMiddle, oneLine, shellQuote } from "../domain/text.ts";
import { HOME, WORKSPACE } from "../sandbox/layout.ts";
import { defineTool, type Shell, type Tool } from "./tools/tool.ts";

const MAX_SKILLS = 100;
const MAX_DESCRIPTION_CHARS = 1024;
const MAX_BODY_CHARS = 40_000;
const MAX_FOLDER_BYTES = 50 * MB;
/** Where outside agents look too. */
const INSTALLED = `${HOME}/.agents/skills`;

export const SKILL_FILE = /^\.(agents|claude)\/skills\/[^/]+\/SKILL\.md$/;

export interface Skill {
  name: string;
  description: string;
  body: string;
  /** In the sandbox. */
  folder: string;
  /** On the worker, for a skill of the operator's. */
  source?: string;
}

/** One broken skill is no reason to fail a repository's every job, so it is left out and `onProblem` is told. */
export function repositorySkills(files: [string, string | undefined][], onProblem: (text: string) => void): Skill[] {
  if (files.length > MAX_SKILLS) onProblem(`Only the first ${MAX_SKILLS} of ${files.length} skills are offered.`);
  return files.slice(0, MAX_SKILLS).flatMap(([path, text = ""]) => {
    try {
      return { ...parseSkill(text, path), folder: posix.join(WORKSPACE, posix.dirname(path)) };
    } catch (error) {
      onProblem(`A skill was left out. ${messageOf(error)}`);
      return [];
    }
  });
}

/** Each of `folders` is a skill, or holds skills. */
export async function operatorSkills(folders: string[]): Promise<Skill[]> {
  const skills: Skill[] = [];
  for (const folder of folders) {
    const names = await readdir(folder).catch((cause) => {
      throw new InputError(`skills: ${folder} cannot be read (${cause.code}). Name a folder of skills.`, { cause });
    });
    for (const source of names.includes("SKILL.md") ? [folder] : names.sort().map((name) => join(folder, name))) {
      const file = join(source, "SKILL.md");
      const text = await readFile(file, "utf8").catch(() => undefined);
      const skill = text === undefined ? undefined : parseSkill(text, file);
      if (skill) skills.push({ ...skill, source, folder: `${INSTALLED}/${skill.name}` });
    }
  }
  return skills;
}

function parseSkill(text: string, path: string): Pick<Skill, "name" | "description" | "body"> {
  const plain = text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  const [, head = "", body = ""] = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)$/s.exec(plain) ?? [];
  const description = descriptionIn(head);
  if (!description) throw new InputError(`${path} must start with "description: …" between two lines of "---".`);
  return {
    name: oneLine(basename(join(path, "..")), 64),
    description: oneLine(description, MAX_DESCRIPTION_CHARS),
    body: clipMiddle(body.trim(), MAX_BODY_CHARS),
  };
}

function descriptionIn(head: string): string | undefined {
  try {
    return z.object({ description: z.string() }).safeParse(parse(head, { logLevel: "error" })).data?.description;
  } catch {
    // Many skills have a colon in an unquoted description, which is not YAML.
    return /^description:(.+)$/m.exec(head)?.[1];
  }
}

/** Copies a skill of the operator's into the sandbox, with its scripts and other files. */
export async function install({ name, source, folder }: Skill, sandbox: Shell): Promise<void> {
  if (!source) return;
  const { default: tar } = await import("tar-stream");
  const archive = tar.pack();
  let bytes = 0;
  for (const path of await readdir(source, { recursive: true })) {
    const file = /(^|\/)\.git\//.test(path) ? undefined : await stat(join(source, path));
    if (!file?.isFile()) continue;
    bytes += file.size;
    if (bytes > MAX_FOLDER_BYTES) throw new InputError(`The skill ${name} is larger than ${MAX_FOLDER_BYTES / MB} MB.`);
    archive.entry({ name: path, mode: file.mode & 0o755 }, await readFile(join(source, path)));
  }
  archive.finalize();
  const target = shellQuote(folder);
  await sandbox.capture(`mkdir -p ${target} && tar -xo -C ${target}`, { input: Readable.from(archive) });
}

/** A new sandbox lacks the files of the skills that the agent took up in an earlier one. */
export async function installUsed(skills: Skill[], events: readonly JobEvent[], sandbox: Shell): Promise<void> {
  const results = events.flatMap(({ type, data }) => (type === "tool.result" ? data.text : []));
  const used = skills.filter((skill) => results.some((text) => text.startsWith(headingOf(skill))));
  await Promise.all(used.map((skill) => install(skill, sandbox)));
}

/** Of two skills with one name, the later counts. */
export function skillTool(all: Skill[]): Tool {
  const skills = new Map(all.map((skill) => [skill.name, skill]));
  const list = [...skills.values()].map(({ name, description }) => `- ${name}: ${description}`);
  return defineTool(
    "skill",
    `Get a skill's instructions, before work that it fits.\n${list.join("\n")}`,
    { name: z.string() },
    async ({ name }, { sandbox }) => {
      const skill = skills.get(name);
      if (!skill) throw new InputError(`There is no such skill; did you mean "${nearest(name, [...skills.keys()])}"?`);
      await install(skill, sandbox);
      return `${headingOf(skill)}${skill.body}`;
    },
  );
}

function headingOf({ folder }: Skill): string {
  return `This skill's files are in ${folder}.\n\n`;
}

import picomatch from "picomatch";
import { z } from "zod";
import { InputError } from "./errors.ts";
import { text } from "./fields.ts";
import type { ForgeConfig } from "./forge.ts";
import { locateRepo, type Repo, RepoName } from "./repo.ts";

type ForgeConfigs = Record<string, ForgeConfig>;

const MAX_PATTERNS = 5000;
const GLOB = /^((?:https?:\/\/[^/@]+\/)?(?:\w[\w.-]*\/)+)([\w.,/*?{}-]+)$/;

const RepoPattern = text(1000).superRefine((pattern, context) => {
  const body = pattern.replace(/^!/, "");
  if (!isGlob(body)) for (const { message } of RepoName.safeParse(body).error?.issues ?? []) context.addIssue(message);
  else if (!GLOB.test(body)) context.addIssue("must name an owner on a forge before its wildcard, as in acme/*");
});

/** Repositories, globs over one owner's repositories, and after a "!" those to leave out. */
export const RepoPatterns = z
  .array(RepoPattern, "must be a list of repositories, such as [acme/api, acme/web-*]")
  .max(MAX_PATTERNS)
  .refine((patterns) => patterns.some((pattern) => !pattern.startsWith("!")), "must name at least one repository");

/** An owner whose repositories a glob chooses from. */
export interface Owner {
  forge: string;
  url: string;
  path: string;
}

export function isGlob(pattern: string): boolean {
  return /[*?{]/.test(pattern);
}

/** Throws an `InputError` if the glob lies on no configured forge. */
export function ownerOf(glob: string, forges: ForgeConfigs): Owner {
  const [, prefix = ""] = GLOB.exec(glob) ?? [];
  const forge = Object.keys(forges).length > 0 ? locateRepo(`${prefix}any`, forges).forge : undefined;
  if (!forge) throw new InputError(`No forge is set up for "${glob}". Add one under "forges" in the config.`);
  return { forge: forge.name, url: (forges[forge.name] as ForgeConfig).url, path: forge.path.replace(/\/any$/, "") };
}

/** `acme/*` means the default forge alone: whoever owns "acme" on another is a stranger. */
export function repoMatcher(patterns: string[], forges: ForgeConfigs): (repo: Repo) => boolean {
  const anyOf = (some: string[]): ((repo: Repo) => boolean) => {
    const keys = new Set(
      some.filter((each) => !isGlob(each)).flatMap((name) => orNone(() => locateRepo(name, forges).key)),
    );
    const globs = some.filter(isGlob).flatMap((glob) => orNone(() => globMatcher(glob, forges)));
    return (repo) => keys.has(repo.key) || globs.some((matches) => matches(repo));
  };
  const isIn = anyOf(patterns.filter((pattern) => !pattern.startsWith("!")));
  const isOut = anyOf(patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1)));
  return (repo) => isIn(repo) && !isOut(repo);
}

/** As a job names it. `owner/name` alone means the first forge. */
export function repoOn(forges: ForgeConfigs, forge: string, path: string): string {
  return Object.keys(forges)[0] === forge ? path : `${forges[forge]?.url}/${path}`;
}

/** What is the same in every spelling of a repository. It narrows a search before the patterns are matched. */
export function shortNameOf(pattern: string): string {
  const name = pattern.toLowerCase().replace(/\/?(\.git)?\/*$/, "");
  return isGlob(pattern) ? "*" : name.replace(/.*[/:]/, "");
}

function globMatcher(glob: string, forges: ForgeConfigs): (repo: Repo) => boolean {
  const owner = ownerOf(glob, forges);
  const matches = picomatch(`${owner.path}/${GLOB.exec(glob)?.[2]}`, { nocase: true, dot: true });
  return ({ forge }) => forge?.name === owner.forge && matches(forge.path);
}

/** A pattern on no forge of ours matches nothing, and must not keep the others from matching. */
export function orNone<Value>(make: () => Value): Value[] {
  try {
    return [make()];
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

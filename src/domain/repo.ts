import { isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { InputError } from "./errors.ts";
import { text } from "./fields.ts";
import type { ForgeConfig } from "./forge.ts";

const FORGE_PATH = /^\w[\w.-]*(\/(?!\.\.?(\/|$))[\w.-]+)+$/;
const GIT_URL = /^(https?|ssh|git|file):\/\/(?!-)\S+$|^\w[\w.-]*@\w[\w.-]*:(?!-)\S+$/i;

export const RepoName = text(1000).superRefine((repo, context) => {
  const problem = problemWith(repo);
  if (problem) context.addIssue(problem);
});

function problemWith(repo: string): string | undefined {
  if (repo.startsWith("-")) return 'looks like a git option; a repository cannot start with "-"';
  if (/^https?:\/\/[^/]*@|^\w+:\/\/[^/]*:[^/]*@/i.test(repo)) {
    return "holds a credential; leave it out of the URL and set the forge's token in the environment";
  }
  if (/^file:/i.test(repo) && !isFileUrl(repo))
    return "is no file URL of this machine; write file:///path, or the path";
  const isKnown = FORGE_PATH.test(repo) || isAbsolute(repo) || (GIT_URL.test(repo) && URL.canParse(asUrl(repo)));
  return isKnown && !/\p{Cc}/u.test(repo) ? undefined : "must be owner/name, a git URL or an absolute path";
}

function isFileUrl(url: string): boolean {
  try {
    return !fileURLToPath(url).includes("\0");
  } catch {
    return false;
  }
}

export interface Repo {
  /** The same for every spelling of one repository. */
  key: string;
  /** What git fetches from and pushes to. */
  url: string;
  /** Set when the repository lives on a configured forge, with its `owner/name` there. */
  forge?: { name: string; path: string };
}

/** The first forge is the default one. */
export function locateRepo(repo: string, forges: Record<string, ForgeConfig>): Repo {
  if (isAbsolute(repo) || repo.startsWith("file:")) {
    const path = resolve(isAbsolute(repo) ? repo : fileURLToPath(repo));
    return { key: path.replace(/\/\.git$/, ""), url: path };
  }
  for (const [name, forge] of Object.entries(forges)) {
    const path = (FORGE_PATH.test(repo) ? repo : pathOn(forge, repo))?.replace(/(\.git)?\/*$/, "");
    if (path && FORGE_PATH.test(path)) {
      return { key: `${forge.url}/${path}`.toLowerCase(), url: `${forge.url}/${path}.git`, forge: { name, path } };
    }
  }
  if (!FORGE_PATH.test(repo)) return { key: repo.replace(/(\.git)?\/*$/, ""), url: repo };
  throw new InputError(
    `No forge is set up for "${repo}". Set GITHUB_TOKEN, add one under "forges" in the config, or give a git URL or a path.`,
  );
}

/** A repository chooses its submodules, and must not read through them all that a forge's token can. */
export function mayBorrowCredential(parent: Repo, submodule: Repo): boolean {
  const ownerOf = ({ forge }: Repo): string | undefined =>
    forge && `${forge.name}/${forge.path.split("/")[0]}`.toLowerCase();
  return isAbsolute(parent.url) || (parent.forge !== undefined && ownerOf(parent) === ownerOf(submodule));
}

function pathOn(forge: ForgeConfig, repo: string): string | undefined {
  if (repo.toLowerCase().startsWith(`${forge.url.toLowerCase()}/`)) return repo.slice(forge.url.length + 1);
  const url = new URL(asUrl(repo));
  return url.protocol === "ssh:" && url.hostname === new URL(forge.url).hostname ? url.pathname.slice(1) : undefined;
}

/** Rewrites git's short form for SSH, `user@host:path`. */
export function asUrl(remote: string): string {
  return remote.replace(/^([^/:]+@[^/:]+):\/?/, "ssh://$1/");
}

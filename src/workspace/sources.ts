import { posix } from "node:path";
import { JobFailure } from "../domain/errors.ts";
import { asUrl, RepoName } from "../domain/repo.ts";
import { checkTarget, Refusal } from "../sandbox/egress/dial.ts";
import type { Remote } from "./git.ts";
import { fetchLfsObjects } from "./lfs.ts";
import { SUBMODULE_MODE, Tree } from "./tree.ts";

const MAX_DEPTH = 8;

/** One repository of a checkout: the job's own, whose path is empty, or a submodule. */
export interface Source {
  path: string;
  tree: Tree;
  lfsObjects: string[];
}

export interface SourceAccess {
  /** How to reach a URL, with credentials if it is on one of our forges. */
  remoteFor(url: string): Remote;
  operatorHosts: readonly string[];
}

/**
 * Fetches all that a commit needs, parents before their submodules.
 * Only `trusted`, the base commit, says where submodules come from: the agent must not choose what the worker fetches.
 */
export async function fetchSources(
  tree: Tree,
  trusted: Tree,
  access: SourceAccess,
  path = "",
  depth = 0,
): Promise<Source[]> {
  if (depth > MAX_DEPTH) throw new JobFailure("repo_error", `Submodules nest more than ${MAX_DEPTH} deep at ${path}.`);
  const sources = [{ path, tree, lfsObjects: await fetchLfsObjects(tree, tree.commit === trusted.commit) }];
  const links = [...tree.entries].filter(([, { mode }]) => mode === SUBMODULE_MODE);
  const urls = links.length > 0 ? await submoduleUrls(trusted) : new Map<string, string>();
  for (const [linkPath, { id }] of links) {
    const url = urls.get(linkPath);
    if (!url) continue;
    const mirror = tree.mirror.sibling(await submoduleRemote(url, tree.mirror.remote, access));
    await mirror.fetchCommit(id);
    const inner = await Tree.of(mirror, id);
    sources.push(...(await fetchSources(inner, inner, access, posix.join(path, linkPath), depth + 1)));
  }
  return sources;
}

async function submoduleUrls(tree: Tree): Promise<Map<string, string>> {
  const file = tree.entries.get(".gitmodules");
  const listing = file ? await tree.mirror.text(["config", "--no-includes", "--blob", file.id, "--list", "-z"]) : "";
  const values = new Map(listing.split("\0").map((entry) => entry.split("\n", 2) as [string, string]));
  const names = [...values.keys()].flatMap((key) => /^(submodule\..+)\.path$/.exec(key)?.[1] ?? []);
  const wanted = names.filter((name) => values.get(`${name}.update`) !== "none");
  return new Map(wanted.map((name) => [values.get(`${name}.path`) ?? "", values.get(`${name}.url`) ?? ""]));
}

/** A repository may point to its own host, to our forges and to public hosts, but not into the worker's network or disk. */
async function submoduleRemote(given: string, parent: Remote, access: SourceAccess): Promise<Remote> {
  const isLocal = (url: string): boolean => /^(\/|file:)/i.test(url);
  const refuse = (why: string): JobFailure => new JobFailure("repo_error", `The submodule at ${given} ${why}.`);
  const resolveRelative = (): string =>
    isLocal(parent.url) ? posix.resolve(parent.url, given) : new URL(given, `${asUrl(parent.url)}/`).href;
  const url = /^\.\.?\//.test(given) ? resolveRelative() : given;
  if (!RepoName.safeParse(url).success || !(isLocal(url) || URL.canParse(asUrl(url)))) throw refuse("has no valid URL");
  if (isLocal(url) && !isLocal(parent.url)) throw refuse("is a path on the worker. Give it a URL in .gitmodules");
  const remote = access.remoteFor(url);
  if (isLocal(url) || remote.credentials) return remote;
  const { host, hostname, port } = new URL(asUrl(url));
  if (!isLocal(parent.url) && host === new URL(asUrl(parent.url)).host) return remote;
  const policy = { anyPublicHost: true, hosts: [], operatorHosts: access.operatorHosts };
  await checkTarget(policy, { host: hostname, port: Number(port || 443) }, true).catch((error) => {
    throw error instanceof Refusal ? refuse(`is not public. Allow it with ${error.refused.fix}`) : error;
  });
  return remote;
}

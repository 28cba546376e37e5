import type { Config, Environment } from "../domain/config.ts";
import { InputError } from "../domain/errors.ts";
import type { RegistryConfig } from "../domain/registry.ts";
import { locateRepo, type Repo } from "../domain/repo.ts";
import { isGlob, ownerOf, repoMatcher } from "../domain/repo-patterns.ts";
import type { Credential, Grant } from "../sandbox/egress/policy.ts";
import type { Remote } from "./git.ts";

/** Package managers stop at an unset variable in their settings, so the token's name stands in the sandbox with this. */
const PLACEHOLDER = "added-by-the-proxy";

/** The private dependencies that one repository may download. */
export interface Registries {
  grants: Grant[];
  env: Record<string, string>;
  /** Changes when the access does, so that a snapshot does not outlive it. Holds no secret. */
  identity: unknown;
}

export function registriesFor(
  repo: Repo,
  { registries, forges }: Config,
  env: Environment,
  remoteOf: (repo: Repo) => Remote,
): Registries {
  const usable = Object.entries(registries).filter(([, { repos }]) => repoMatcher(repos, forges)(repo));
  // The longest URL first, since it is the one meant for the paths below it.
  const byUrl = usable.filter(([, { url }]) => url).sort(([, a], [, b]) => `${b.url}`.length - `${a.url}`.length);
  const lists = usable.flatMap(([, { git }]) => (git ? [git] : []));
  const sources = lists.flat().flatMap((pattern) => (pattern.startsWith("!") ? [] : sourceOf(pattern, forges)));
  const forgeUrls = [...new Set(sources.map(({ url }) => url))];
  const matchers = lists.map((patterns) => repoMatcher(patterns, forges));
  const find = (url: string): Repo[] => {
    const found = locateRepo(url, forges);
    return matchers.some((matches) => matches(found)) ? [found] : [];
  };
  return {
    grants: [
      ...byUrl.map(([name, registry]) => registryGrant(name, registry, env)),
      ...forgeUrls.map((url) => gitGrant(url, find, remoteOf)),
    ],
    env: {
      ...Object.fromEntries(usable.flatMap(([, { tokenEnv }]) => (tokenEnv ? [[tokenEnv, PLACEHOLDER]] : []))),
      ...(sources.length > 0 && gitEnvironment(forgeUrls, sources)),
    },
    identity: usable.map(([, { url, git }]) => url ?? git),
  };
}

function registryGrant(name: string, registry: RegistryConfig, env: Environment): Grant {
  const { url = "", tokenEnv, username, header } = registry;
  const secret = tokenEnv && env[tokenEnv]?.trim();
  if (tokenEnv && !secret)
    throw new InputError(`The registry "${name}" has no token. Set ${tokenEnv} where the worker runs.`);
  // A Python index keeps its files beside `simple`, not below it.
  const scope = new URL(`${url.replace(/\/\+?simple$/, "")}/`);
  const credential: Credential | undefined = !secret
    ? undefined
    : username
      ? basic(username, secret)
      : { header: header ?? "authorization", value: header ? secret : `Bearer ${secret}`, secret };
  return {
    origin: scope.origin,
    covers: ({ pathname }) => `${pathname}/`.startsWith(scope.pathname),
    credential: async () => credential,
  };
}

/** Covers fetching the named repositories, and none of the forge's pages or API. */
function gitGrant(forgeUrl: string, find: (url: string) => Repo[], remoteOf: (repo: Repo) => Remote): Grant {
  const fetched = ({ origin, pathname, search }: URL): Repo | undefined => {
    const [, path] = /^(.+)\/(?:info\/refs\?service=)?git-upload-pack$/.exec(pathname + search) ?? [];
    return path && !path.includes("?") ? find(origin + path)[0] : undefined;
  };
  // Go asks at each prefix of an import path where the repository is.
  const isGoQuery = ({ origin, pathname, search }: URL): boolean =>
    search === "?go-get=1" &&
    pathname.split("/").some((_part, index, parts) => find(origin + parts.slice(0, index + 1).join("/")).length > 0);
  return {
    origin: new URL(forgeUrl).origin,
    covers: (url) => fetched(url) !== undefined || isGoQuery(url),
    async credential(url) {
      const repo = fetched(url);
      const credentials = repo && (await remoteOf(repo).credentials?.());
      return credentials && basic(credentials.username, credentials.password);
    },
  };
}

function basic(username: string, secret: string): Credential {
  return { header: "authorization", value: `Basic ${Buffer.from(`${username}:${secret}`).toString("base64")}`, secret };
}

interface GitSource {
  url: string;
  /** As Go's patterns have it. */
  path: string;
}

function sourceOf(pattern: string, forges: Config["forges"]): GitSource {
  if (isGlob(pattern)) {
    const { url, path } = ownerOf(pattern, forges);
    const name = pattern.replace(/.*\//, "");
    return { url, path: `${path}/${/[{,]/.test(name) ? "*" : name}` };
  }
  const { forge } = locateRepo(pattern, forges);
  if (forge) return { url: forges[forge.name]?.url ?? "", path: forge.path };
  throw new InputError(`registries: "${pattern}" is on no forge of ours. Add its forge under "forges".`);
}

/** Sends git's SSH URLs over HTTPS, where the proxy can help, and keeps Go from asking public services about them. */
function gitEnvironment(forgeUrls: string[], sources: GitSource[]): Record<string, string> {
  const rewrites = forgeUrls.flatMap((url) => {
    const { hostname } = new URL(url);
    return [`git@${hostname}:`, `ssh://git@${hostname}/`].map((ssh) => [`url.${url}/.insteadOf`, ssh]);
  });
  return {
    GOPRIVATE: sources.map(({ url, path }) => `${url.replace(/^\w+:\/\//, "")}/${path}`).join(","),
    CARGO_NET_GIT_FETCH_WITH_CLI: "true",
    GIT_CONFIG_COUNT: String(rewrites.length),
    ...Object.fromEntries(rewrites.map(([key], index) => [`GIT_CONFIG_KEY_${index}`, key])),
    ...Object.fromEntries(rewrites.map(([, value], index) => [`GIT_CONFIG_VALUE_${index}`, value])),
  };
}

import type { ForgeConfig } from "../domain/forge.ts";
import { locateRepo } from "../domain/repo.ts";
import { isGlob, ownerOf, repoMatcher } from "../domain/repo-patterns.ts";

const LISTING_TTL_MS = 60_000;
const FAILURE_TTL_MS = 10_000;

/** The part of the forges that a glob needs. */
export interface RepoSource {
  get(forge: string): Promise<{ listRepositories(): Promise<string[]> }>;
}

export interface Target {
  /** As a job names it. */
  repo: string;
  key: string;
}

/** Turns patterns into repositories. A forge is asked once for all the automations that fall due together. */
export class RepoCatalog {
  readonly #source: RepoSource;
  readonly #forges: Record<string, ForgeConfig>;
  readonly #listings = new Map<string, { paths: Promise<string[]>; expires: number }>();

  constructor(source: RepoSource, forges: Record<string, ForgeConfig>) {
    this.#source = source;
    this.#forges = forges;
  }

  /** Each once, in the order of the patterns, and by name within a glob. */
  async expand(patterns: string[]): Promise<Target[]> {
    const isCovered = repoMatcher(patterns, this.#forges);
    const targets = new Map<string, Target>();
    for (const pattern of patterns.filter((each) => !each.startsWith("!"))) {
      const isNamed = isGlob(pattern) ? repoMatcher([pattern], this.#forges) : () => true;
      for (const repo of isGlob(pattern) ? await this.#ownedBy(pattern) : [pattern]) {
        const found = locateRepo(repo, this.#forges);
        if (isNamed(found) && isCovered(found) && !targets.has(found.key))
          targets.set(found.key, { repo, key: found.key });
      }
    }
    return [...targets.values()];
  }

  async #ownedBy(glob: string): Promise<string[]> {
    const owner = ownerOf(glob, this.#forges);
    const prefix = `${owner.path.toLowerCase()}/`;
    const paths = (await this.#list(owner.forge)).filter((path) => path.toLowerCase().startsWith(prefix));
    return owner.forge === Object.keys(this.#forges)[0] ? paths : paths.map((path) => `${owner.url}/${path}`);
  }

  #list(forge: string): Promise<string[]> {
    const kept = this.#listings.get(forge);
    if (kept && kept.expires > Date.now()) return kept.paths;
    const paths = this.#source.get(forge).then(async (opened) => (await opened.listRepositories()).sort());
    const listing = { paths, expires: Number.POSITIVE_INFINITY };
    const keepFor = (ms: number) => (): void => {
      listing.expires = Date.now() + ms;
    };
    paths.then(keepFor(LISTING_TTL_MS), keepFor(FAILURE_TTL_MS));
    this.#listings.set(forge, listing);
    return paths;
  }
}

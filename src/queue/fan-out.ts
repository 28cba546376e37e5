import type { ForgeConfig } from "../domain/forge.ts";
import { locateRepo, type Repo } from "../domain/repo.ts";
import { isGlob, orNone, ownerOf, repoMatcher, repoOn } from "../domain/repo-patterns.ts";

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

type Located = Repo & Target;

/** Turns patterns into repositories. A forge is asked once for all the automations that fall due together. */
export class RepoCatalog {
  readonly #source: RepoSource;
  readonly #forges: Record<string, ForgeConfig>;
  readonly #listings = new Map<string, { repos: Promise<Located[]>; expires: number }>();

  constructor(source: RepoSource, forges: Record<string, ForgeConfig>) {
    this.#source = source;
    this.#forges = forges;
  }

  /** Each once, in the order of the patterns, and by name within a glob. */
  async expand(patterns: string[]): Promise<Target[]> {
    const isCovered = repoMatcher(patterns, this.#forges);
    const targets = new Map<string, Target>();
    for (const pattern of patterns.filter((each) => !each.startsWith("!"))) {
      for (const found of isGlob(pattern) ? await this.#matching(pattern) : [this.#locate(pattern)]) {
        const { repo, key } = found;
        if (isCovered(found) && !targets.has(key)) targets.set(key, { repo, key });
      }
    }
    return [...targets.values()];
  }

  async #matching(glob: string): Promise<Located[]> {
    const { forge } = ownerOf(glob, this.#forges);
    return (await this.#list(forge)).filter(repoMatcher([glob], this.#forges));
  }

  #list(forge: string): Promise<Located[]> {
    const kept = this.#listings.get(forge);
    if (kept && kept.expires > Date.now()) return kept.repos;
    // Located once, since thousands of globs may each look through thousands of repositories.
    const repos = this.#source
      .get(forge)
      .then(async (opened) =>
        (await opened.listRepositories())
          .sort()
          .flatMap((path) => orNone(() => this.#locate(repoOn(this.#forges, forge, path)))),
      );
    const listing = { repos, expires: Number.POSITIVE_INFINITY };
    const keepFor = (ms: number) => (): void => {
      listing.expires = Date.now() + ms;
    };
    repos.then(keepFor(LISTING_TTL_MS), keepFor(FAILURE_TTL_MS));
    this.#listings.set(forge, listing);
    return repos;
  }

  #locate(repo: string): Located {
    return { ...locateRepo(repo, this.#forges), repo };
  }
}

import { createAppAuth } from "@octokit/auth-app";
import { Octokit } from "@octokit/rest";
import { rootMessageOf } from "../domain/errors.ts";
import type { ForgeConfig, PullRequest } from "../domain/forge.ts";
import type { Redactor } from "../domain/redactor.ts";
import { oneLine } from "../domain/text.ts";
import { type Forge, ForgeError, type PullRequestDraft } from "./forge.ts";

const TIMEOUT_MS = 30_000;
const QUIET = { debug() {}, info() {}, warn() {}, error() {} };

interface Place {
  owner: string;
  repo: string;
}

interface GitHubPullRequest {
  number: number | bigint;
  html_url: string;
  state: string;
  merged_at: string | null;
}

export class GitHub implements Forge {
  readonly #config: ForgeConfig;
  /** The token, or the App's private key. */
  readonly #secret: string | undefined;
  readonly #redactor: Redactor;

  constructor(config: ForgeConfig, secret: string | undefined, redactor: Redactor) {
    this.#config = config;
    this.#secret = secret;
    this.#redactor = redactor;
  }

  async gitCredentials(repo: string): Promise<{ username: string; password: string } | undefined> {
    const password = await this.#token(placeOf(repo)).catch(explain);
    return password ? { username: "x-access-token", password } : undefined;
  }

  async listRepositories(): Promise<string[]> {
    const client = this.#client({ auth: this.#secret });
    const all = await client.paginate(client.repos.listForAuthenticatedUser, { per_page: 100 }).catch(explain);
    return all.filter(({ archived }) => !archived).map(({ full_name }) => full_name);
  }

  findOpenPullRequest(repo: string, branch: string): Promise<PullRequest | undefined> {
    return this.#call(repo, async (client, place) => {
      const { data } = await client.pulls.list({ ...place, state: "open", head: `${place.owner}:${branch}` });
      // A filter that GitHub does not understand is ignored, not refused.
      const found = data.find(
        ({ head }) => head.ref === branch && head.repo?.full_name.toLowerCase() === repo.toLowerCase(),
      );
      return found && pullRequestOf(found);
    });
  }

  openPullRequest(repo: string, { base, branch, title, body }: PullRequestDraft): Promise<PullRequest> {
    return this.#call(repo, async (client, place) =>
      pullRequestOf((await client.pulls.create({ ...place, base, head: branch, title, body })).data),
    );
  }

  updatePullRequest(repo: string, number: number, { base, title, body }: PullRequestDraft): Promise<PullRequest> {
    return this.#call(repo, async (client, place) =>
      pullRequestOf((await client.pulls.update({ ...place, pull_number: number, base, title, body })).data),
    );
  }

  async #call<Result>(repo: string, call: (client: Octokit, place: Place) => Promise<Result>): Promise<Result> {
    const place = placeOf(repo);
    return this.#token(place)
      .then((auth) => call(this.#client({ auth }), place))
      .catch(explain);
  }

  /** An App's token is new each time, and good for this one repository. */
  async #token(place: Place): Promise<string | undefined> {
    if (!this.#config.app) return this.#secret;
    const app = this.#client({
      authStrategy: createAppAuth,
      auth: { appId: this.#config.app.id, privateKey: this.#secret },
    });
    const installation = await app.apps.getRepoInstallation({ ...place });
    const { data } = await app.apps.createInstallationAccessToken({
      installation_id: Number(installation.data.id),
      repositories: [place.repo],
    });
    this.#redactor.add(data.token);
    return data.token;
  }

  #client(options: ConstructorParameters<typeof Octokit>[0]): Octokit {
    // Octokit sets no time limit of its own.
    const timedFetch: typeof fetch = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const baseUrl = this.#config.apiUrl ?? defaultApiUrl(this.#config.url);
    return new Octokit({ ...options, baseUrl, userAgent: "pullwright", log: QUIET, request: { fetch: timedFetch } });
  }
}

function defaultApiUrl(url: string): string {
  const { hostname } = new URL(url);
  return hostname === "github.com" || hostname.endsWith(".ghe.com") ? `https://api.${hostname}` : `${url}/api/v3`;
}

function placeOf(path: string): Place {
  const [owner = "", repo = ""] = path.split("/");
  return { owner, repo };
}

function pullRequestOf({ number, html_url, state, merged_at }: GitHubPullRequest): PullRequest {
  return { number: Number(number), url: html_url, state: merged_at ? "merged" : state === "open" ? "open" : "closed" };
}

function explain(cause: Error & { status?: number; response?: object }): never {
  const { status = 0, response } = cause;
  const said = oneLine(rootMessageOf(cause).replace(/ - https:\S+$/, ""), 300);
  // "Already exists" passes on the next try, which looks before it creates.
  const isTransient = status >= 500 || status === 429 || /rate limit|already exists/i.test(said);
  throw new ForgeError(
    response ? `GitHub answered ${status}: ${said}` : `GitHub gave no answer: ${said}`,
    isTransient,
    { cause },
  );
}

import { createAppAuth } from "@octokit/auth-app";
import { Octokit } from "@octokit/rest";
import { rootMessageOf } from "../domain/errors.ts";
import type { ForgeConfig } from "../domain/forge.ts";
import type { Redactor } from "../domain/redactor.ts";
import { oneLine } from "../domain/text.ts";
import { absentOn, ForgeError, forgeErrorIn } from "./forge.ts";
import { Transport } from "./transport.ts";

const QUIET = { debug() {}, info() {}, warn() {}, error() {} };
/** A token lasts an hour. */
const REUSE_MS = 30 * 60_000;

export type Place = { owner: string; repo: string };

/** Gives Octokit clients that hold the right credential: the token, or an App's token for one repository. */
export class GitHubAccess {
  readonly isApp: boolean;
  readonly #config: ForgeConfig;
  /** The token, or the App's private key. */
  readonly #secret: string | undefined;
  readonly #redactor: Redactor;
  readonly #transports = new Map<string, Transport>();
  readonly #tokens = new Map<string, { token: string; until: number }>();

  constructor(config: ForgeConfig, secret: string | undefined, redactor: Redactor) {
    this.isApp = config.app !== undefined;
    this.#config = config;
    // A key may also come in base64, since few ways of setting a variable keep its line breaks.
    this.#secret = config.app && secret && !secret.includes("-----") ? String(Buffer.from(secret, "base64")) : secret;
    this.#redactor = redactor;
  }

  /** Each installation of an App has a rate limit of its own. */
  transport(owner = ""): Transport {
    const key = this.isApp ? owner.toLowerCase() : "";
    return this.#transports.getOrInsertComputed(key, () => new Transport("GitHub", apiUrlOf(this.#config)));
  }

  /** As the App, or as the token's user. */
  async asSelf<Result>(call: (client: Octokit) => Promise<Result>): Promise<Result> {
    const { app } = this.#config;
    if (app && !this.#secret) throw new ForgeError(`${app.privateKeyEnv} is not set`, false);
    const auth = app
      ? { authStrategy: createAppAuth, auth: { appId: app.id, privateKey: this.#secret } }
      : { auth: this.#secret };
    return call(this.#client(auth)).catch(explain);
  }

  async inRepo<Result>(repo: string, call: (client: Octokit, place: Place) => Promise<Result>): Promise<Result> {
    const place = placeOf(repo);
    const callWith = (auth?: string): Promise<Result> =>
      call(this.#client({ auth }, place.owner), place).catch(explain);
    const kept = this.#tokens.get(repo);
    if (!kept || kept.until < Date.now()) return callWith(await this.freshToken(repo));
    return callWith(kept.token).catch(async (error) => absentOn(401)(error) ?? callWith(await this.freshToken(repo)));
  }

  /** With a token that can only list the installation's repositories. */
  async inInstallation<Result>(id: number, call: (client: Octokit) => Promise<Result>): Promise<Result> {
    const auth = await this.#mint({ installation_id: id, permissions: { metadata: "read" } });
    return call(this.#client({ auth }, `installation ${id}`)).catch(explain);
  }

  async freshToken(repo: string): Promise<string | undefined> {
    if (!this.isApp) return this.#secret;
    const place = placeOf(repo);
    const found = await this.asSelf((app) => app.apps.getRepoInstallation(place)).catch(absentOn(404));
    if (!found) throw new ForgeError(`The GitHub App is not installed on ${repo}`, false);
    const token = await this.#mint({ installation_id: Number(found.data.id), repositories: [place.repo] });
    this.#tokens.set(repo, { token, until: Date.now() + REUSE_MS });
    return token;
  }

  async #mint(scope: Parameters<Octokit["apps"]["createInstallationAccessToken"]>[0]): Promise<string> {
    const { token } = (await this.asSelf((app) => app.apps.createInstallationAccessToken(scope))).data;
    // Most are known by their shape. To register each would slow the redactor down, month by month.
    if (this.#redactor.text(token) === token) this.#redactor.add(token);
    return token;
  }

  #client(options: ConstructorParameters<typeof Octokit>[0], owner?: string): Octokit {
    const transport = this.transport(owner);
    const request = { fetch: (url: string, init: RequestInit) => transport.fetch(url, init) };
    return new Octokit({ ...options, baseUrl: apiUrlOf(this.#config), userAgent: "pullwright", log: QUIET, request });
  }
}

function apiUrlOf({ url, apiUrl }: ForgeConfig): string {
  const { hostname } = new URL(url);
  const isHosted = hostname === "github.com" || hostname.endsWith(".ghe.com");
  return apiUrl ?? (isHosted ? `https://api.${hostname}` : `${url}/api/v3`);
}

function placeOf(path: string): Place {
  const [owner = "", repo = ""] = path.split("/");
  return { owner, repo };
}

function explain(error: Error): never {
  throw (
    forgeErrorIn(error) ??
    new ForgeError(`Could not ask GitHub: ${oneLine(rootMessageOf(error), 300)}`, false, { cause: error })
  );
}

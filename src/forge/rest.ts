import type { ForgeConfig } from "../domain/forge.ts";
import { Transport } from "./transport.ts";

const SERVERS = {
  gitea: { name: "Gitea", apiPath: "/api/v1", gitUser: "pullwright" },
  gitlab: { name: "GitLab", apiPath: "/api/v4", gitUser: "oauth2" },
};

/** What Gitea and GitLab share: a JSON API and git, both behind one token. */
export abstract class RestForge {
  protected readonly transport: Transport;
  readonly #apiUrl: string;
  readonly #gitUser: string;
  readonly #token: string | undefined;

  constructor({ kind, url, apiUrl }: ForgeConfig, token: string | undefined) {
    const { name, apiPath, gitUser } = SERVERS[kind as keyof typeof SERVERS];
    this.#apiUrl = apiUrl ?? url + apiPath;
    this.#gitUser = gitUser;
    this.#token = token;
    this.transport = new Transport(name, this.#apiUrl);
  }

  async gitCredentials(): Promise<{ username: string; password: string } | undefined> {
    return this.#token ? { username: this.#gitUser, password: this.#token } : undefined;
  }

  protected request(method: string, path: string, body?: object): Promise<Response> {
    return this.transport.fetch(this.#apiUrl + path, {
      method,
      body: JSON.stringify(body),
      headers: {
        "user-agent": "pullwright",
        // Not GitLab's PRIVATE-TOKEN, which would follow a redirect to another host.
        ...(this.#token && { authorization: `Bearer ${this.#token}` }),
        ...(body && { "content-type": "application/json" }),
      },
    });
  }

  protected async json<Result>(method: string, path: string, body?: object): Promise<Result> {
    return this.#read(await this.request(method, path, body));
  }

  /** By page number, since a server behind a proxy often links to a host that only it knows. */
  protected async all<Item>(path: string): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; ; page++) {
      const response = await this.request(
        "GET",
        `${path}${path.includes("?") ? "&" : "?"}per_page=100&limit=50&page=${page}`,
      );
      const found = (await this.#read<Item[] | null>(response)) ?? [];
      items.push(...found);
      // Some of Gitea's lists give a total and no link.
      const { headers } = response;
      const hasMore =
        headers.get("link")?.includes('rel="next"') || items.length < Number(headers.get("x-total-count"));
      if (found.length === 0 || !hasMore) return items;
    }
  }

  #read<Result>(response: Response): Promise<Result> {
    return this.transport.heard(response.text().then((text) => JSON.parse(text || "null")));
  }
}

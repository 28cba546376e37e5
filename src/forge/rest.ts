import { Transport } from "./transport.ts";

/** A JSON API behind a bearer token, as Gitea's and GitLab's are. */
export class Rest {
  readonly transport: Transport;
  readonly #apiUrl: string;
  readonly #token: string | undefined;

  constructor(name: string, apiUrl: string, token: string | undefined) {
    this.transport = new Transport(name, apiUrl);
    this.#apiUrl = apiUrl;
    this.#token = token;
  }

  request(method: string, path: string, body?: object): Promise<Response> {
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

  async json<Result>(method: string, path: string, body?: object): Promise<Result> {
    return this.#read(await this.request(method, path, body));
  }

  /** By page number, since a server behind a proxy often links to a host that only it knows. */
  async all<Item>(path: string): Promise<Item[]> {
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

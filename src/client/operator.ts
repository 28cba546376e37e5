import type { AuditEntry, NewToken, Principal, Role, Token, TokenRequest } from "../domain/access.ts";
import type { JobFilter, Page } from "../domain/receipt.ts";
import type { Overview, OverviewQuery, SearchHit, Settings } from "../domain/reports.ts";
import type { Client } from "./client.ts";

export type { AuditEntry, NewToken, Overview, Principal, Role, SearchHit, Settings, Token, TokenRequest };

/** The routes for tokens, sessions and reports across jobs. */
export class OperatorClient {
  readonly #client: Client;

  constructor(client: Client) {
    this.#client = client;
  }

  whoAmI(): Promise<Principal> {
    return this.#client.json("GET", "/v1/session");
  }

  /** For a browser, which keeps the cookie. */
  signIn(token: string): Promise<Principal> {
    return this.#client.json("POST", "/v1/session", { body: { token } });
  }

  signOut(): Promise<Principal> {
    return this.#client.json("DELETE", "/v1/session");
  }

  createToken(body: TokenRequest): Promise<NewToken> {
    return this.#client.json("POST", "/v1/tokens", { body });
  }

  tokens(): Promise<Page<Token>> {
    return this.#client.json("GET", "/v1/tokens");
  }

  revokeToken(name: string): Promise<Token> {
    return this.#client.json("DELETE", `/v1/tokens/${encodeURIComponent(name)}`);
  }

  audit(query: { limit?: number; cursor?: string } = {}): Promise<Page<AuditEntry>> {
    return this.#client.json("GET", "/v1/audit", { query });
  }

  overview(query: Partial<OverviewQuery> = {}): Promise<Overview> {
    return this.#client.json("GET", "/v1/overview", { query });
  }

  search(query: Partial<JobFilter> & { q: string }): Promise<Page<SearchHit>> {
    return this.#client.json("GET", "/v1/search", { query });
  }

  repos(): Promise<Page<string>> {
    return this.#client.json("GET", "/v1/repos");
  }

  settings(): Promise<Settings> {
    return this.#client.json("GET", "/v1/settings");
  }
}

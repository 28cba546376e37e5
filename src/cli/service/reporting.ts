import type { Config, Environment } from "../../domain/config.ts";
import type { Credential, Settings } from "../../domain/reports.ts";
import { secretVariable } from "../../forge/forges.ts";
import { providersOf } from "../../runtime/providers/endpoint.ts";
import type { Database } from "../../store/database.ts";
import { indexGrowingLogs, indexJobs } from "../../store/search.ts";
import { foldTallies } from "../../store/tallies.ts";

/** The providers and forges, with whether their credentials are set in this process. */
export function connectionsOf(config: Config, env: Environment): Pick<Settings, "providers" | "forges"> {
  const credential = (purpose: string, variable: string | undefined): Credential[] =>
    variable ? [{ purpose, variable, resolves: Boolean(env[variable]?.trim()), missingOn: [] }] : [];
  return {
    providers: Object.entries(providersOf(config)).map(([name, provider]) => ({
      name,
      kind: provider.protocol ?? "",
      url: provider.baseUrl ?? "",
      models: Object.keys(provider.models ?? {}),
      credentials: credential("api", provider.apiKeyEnv),
    })),
    forges: Object.entries(config.forges).map(([name, forge]) => ({
      name,
      kind: forge.kind,
      url: forge.url,
      credentials: [...credential("api", secretVariable(forge)), ...credential("webhooks", forge.webhookSecretEnv)],
    })),
  };
}

export function variablesSetHere(config: Config, env: Environment): string[] {
  const { providers, forges } = connectionsOf(config, env);
  const credentials = [...providers, ...forges].flatMap((each) => each.credentials);
  return credentials.filter(({ resolves }) => resolves).map(({ variable }) => variable);
}

/** Brings the overview's sums and the search index up to date. */
export async function catchUpReports(db: Database, signal: AbortSignal): Promise<void> {
  await foldTallies(db);
  while (!signal.aborted && (await indexJobs(db, 50)));
  // A search reads the rest itself, so only a long stretch of unread events is worth reading ahead.
  await indexGrowingLogs(db, 200);
}

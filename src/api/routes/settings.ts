import { type Credential, Settings } from "../../domain/reports.ts";
import { listWorkers } from "../../store/workers.ts";
import type { Api, ApiServices } from "../context.ts";
import { PROBLEMS } from "../problems.ts";

export function settingsRoutes(api: Api, { queue, version, connections }: ApiServices): void {
  api.get(
    "/v1/settings",
    {
      schema: {
        summary: "Providers and forges, with whether each credential resolves",
        response: { 200: Settings, ...PROBLEMS },
      },
    },
    async () => {
      const workers = await listWorkers(queue.db);
      // In a fleet the API holds few of the credentials, so the workers say which they have.
      const askWorkers = (credential: Credential): Credential => {
        if (credential.purpose === "webhooks") return credential;
        const missingOn = workers.flatMap(({ name, variables }) =>
          variables.includes(credential.variable) ? [] : name,
        );
        return { ...credential, missingOn, resolves: workers.length > 0 && missingOn.length === 0 };
      };
      const resolved = <Each extends { credentials: Credential[] }>(each: Each): Each => ({
        ...each,
        credentials: each.credentials.map(askWorkers),
      });
      const { publicUrl = null, model = null } = queue.config;
      const { providers, forges } = connections();
      return {
        version,
        publicUrl,
        model: model && [model].flat().join(", "),
        providers: providers.map(resolved),
        forges: forges.map(resolved),
      };
    },
  );
}

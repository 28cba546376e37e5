import { z } from "zod";
import { ServerConfig } from "./access.ts";
import { Limits } from "./agent.ts";
import { Automation, AutomationName } from "./automation.ts";
import { Budget } from "./budget.ts";
import { WebhooksConfig } from "./deliveries.ts";
import { HttpUrl, Name } from "./fields.ts";
import { Author, ForgeConfig } from "./forge.ts";
import { JobFields } from "./job.ts";
import { Receiver } from "./notice.ts";
import { strict } from "./parse.ts";
import { ModelChoice, ProviderConfig } from "./provider.ts";
import { RegistryConfig } from "./registry.ts";
import { Resources, SandboxConfig, SandboxMode } from "./sandbox.ts";
import { TOOLSET_CONFIG } from "./toolset.ts";
import { ApiConfig, RetentionConfig, WorkerConfig } from "./worker.ts";

const Ceilings = strict({
  limits: Limits.partial(),
  sandbox: strict({ mode: SandboxMode, ...Resources.shape }).partial(),
}).partial();

/** The operator's config. It alone may name a secret or a private address. */
export const Config = strict({
  model: ModelChoice.optional(),
  providers: z.record(Name, ProviderConfig).default({}),
  forges: z.record(Name, ForgeConfig).default({}),
  webhooks: WebhooksConfig.prefault({}),
  registries: z.record(Name, RegistryConfig).default({}),
  defaults: JobFields.default({}),
  repos: z.record(z.string().min(1), JobFields).default({}),
  ...TOOLSET_CONFIG,
  ceilings: Ceilings.default({}),
  automations: z.record(AutomationName, Automation).default({}),
  budget: Budget.default({}).describe("For all jobs together"),
  notify: z.record(Name, Receiver).default({}),
  sandbox: SandboxConfig.prefault({}),
  worker: WorkerConfig.prefault({}),
  api: ApiConfig.prefault({}),
  retention: RetentionConfig.prefault({}),
  author: Author.default({ name: "Pullwright", email: "pullwright@noreply.invalid" }),
  server: ServerConfig.prefault({}),
  publicUrl: HttpUrl.optional().describe("Where people reach this server; pull requests link to receipts under it"),
});
export type Config = z.infer<typeof Config>;

export type Environment = Readonly<Record<string, string | undefined>>;

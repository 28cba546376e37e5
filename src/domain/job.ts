import { z } from "zod";
import { AgentSettings, Limits } from "./agent.ts";
import { ManualTrigger, ScheduleTrigger } from "./automation-triggers.ts";
import { FollowUpTrigger, WebhookTrigger } from "./event-triggers.ts";
import { BranchName, Command, RelativePath, text } from "./fields.ts";
import { PullRequestSettings } from "./forge.ts";
import { GateSettings, RepoGateSettings } from "./gate.ts";
import { strict } from "./parse.ts";
import { ModelChoice } from "./provider.ts";
import { RepoName } from "./repo.ts";
import { ImageName, SandboxSettings } from "./sandbox.ts";
import { Services, Variables } from "./service.ts";
import { MAX_TASK_CHARS } from "./size-limits.ts";
import { ToolchainSettings } from "./toolchain.ts";
import { Priority } from "./worker.ts";
import { Steps } from "./workflow.ts";

const CommandOrFalse = z.union([
  Command,
  z.literal(false, 'must be a command or false; quote a command such as "true"'),
]);

/** What a job, the operator's `defaults` and the operator's `repos` may each set. */
export const JobFields = strict({
  base: BranchName,
  branch: BranchName,
  model: ModelChoice,
  setup: CommandOrFalse,
  test: CommandOrFalse,
  if: Command.describe("Exits 0 when there is work to do"),
  directory: RelativePath,
  env: Variables,
  services: Services,
  toolchains: ToolchainSettings,
  steps: Steps,
  gate: GateSettings.partial(),
  sandbox: SandboxSettings.partial(),
  limits: Limits.partial(),
  approval: z.enum(["when-flagged", "always"]),
  agent: AgentSettings.partial(),
  priority: Priority,
  pullRequest: PullRequestSettings.partial(),
  dryRun: z.boolean(),
}).partial();
export type JobFields = z.infer<typeof JobFields>;

export const JobRequest = strict({ repo: RepoName, task: text(MAX_TASK_CHARS), ...JobFields.shape });
export type JobRequest = z.infer<typeof JobRequest>;

/** A retry keeps the job's base and work so far, so it cannot move the job elsewhere. */
export const RetryRequest = strict(JobFields.omit({ base: true, directory: true }).shape);
export type RetryRequest = z.infer<typeof RetryRequest>;

export const REPO_FILE = ".pullwright.yaml";

export const RepoFile = strict({
  ...JobFields.pick({ setup: true, test: true, env: true, services: true, toolchains: true }).shape,
  gate: RepoGateSettings.optional(),
  sandbox: strict({ image: ImageName.optional() }).optional(),
});
export type RepoFile = z.infer<typeof RepoFile>;

const ApiTrigger = z.object({ kind: z.literal("api"), by: z.string(), automation: z.string().optional() });

export const Trigger = z.discriminatedUnion("kind", [
  ApiTrigger,
  ScheduleTrigger,
  ManualTrigger,
  WebhookTrigger,
  FollowUpTrigger,
]);
export type Trigger = z.infer<typeof Trigger>;

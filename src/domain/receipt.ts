import { z } from "zod";
import { Base, Change } from "./change.ts";
import { Phase } from "./events.ts";
import { Name, text } from "./fields.ts";
import { PullRequest } from "./forge.ts";
import { GateResult, Verification } from "./gate.ts";
import { Trigger } from "./job.ts";
import { Outcome, Status } from "./outcome.ts";
import { RepoName } from "./repo.ts";
import { RefusedHost, SandboxReport } from "./sandbox.ts";
import { ToolchainReport } from "./toolchain.ts";

export const Usage = z.object({
  steps: z.int(),
  toolCalls: z.int(),
  toolFailures: z.int(),
  inputTokens: z.number().describe("Includes cachedTokens"),
  cachedTokens: z.number(),
  outputTokens: z.number(),
  costUsd: z.number().nullable().describe("null when a model has no known price"),
  knownCostUsd: z.number().describe("The cost of the models that have one"),
});
export type Usage = z.infer<typeof Usage>;

/** The part of a receipt that follows from the job's events. */
export const Progress = z.object({
  phase: Phase.nullable(),
  timings: z.record(z.string(), z.number()).describe("Milliseconds in each phase, over all attempts"),
  base: Base.nullable(),
  change: Change.nullable(),
  pullRequest: PullRequest.nullable(),
  gate: GateResult.nullable().describe("Measured by the worker"),
  agent: z.object({ model: z.string(), summary: z.string().nullable() }).nullable().describe("Claimed by the model"),
  usage: Usage,
  sandbox: SandboxReport.nullable(),
  toolchains: z.array(ToolchainReport).describe("The versions that the gate ran on"),
  refusedHosts: z.array(RefusedHost),
  approval: z.object({ by: z.string(), at: z.iso.datetime(), commit: z.string() }).nullable(),
  verification: Verification.nullable().describe("Only of a job that runs another's gate again"),
});
export type Progress = z.infer<typeof Progress>;

export const Receipt = z.object({
  id: z.string(),
  key: z.string().nullable(),
  status: Status,
  outcome: Outcome.nullable(),
  reason: z.string().nullable(),
  repo: z.string(),
  task: z.string(),
  trigger: Trigger,
  attempts: z.int(),
  createdAt: z.iso.datetime(),
  finishedAt: z.iso.datetime().nullable(),
  ...Progress.shape,
});
export type Receipt = z.infer<typeof Receipt>;

export const JobFilter = z.object({
  status: Status.optional(),
  outcome: Outcome.optional(),
  repo: RepoName.optional(),
  automation: Name.optional(),
  q: text(200).optional().describe("Words that all occur in the task, repository, branch, reason or id"),
  limit: z.coerce.number().int().min(1).max(500).default(50),
  cursor: z
    .string()
    .regex(/^\d{1,18}$/, "must be the nextCursor of an earlier page")
    .optional(),
});
export type JobFilter = z.infer<typeof JobFilter>;

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

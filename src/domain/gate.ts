import { z } from "zod";
import { Command, Name } from "./fields.ts";
import { strict } from "./parse.ts";

export const Check = strict({
  name: Name,
  run: Command,
  timeoutMinutes: z.number().positive().max(1440).optional(),
});
export type Check = z.infer<typeof Check>;

export const GateSettings = strict({
  checks: z.array(Check).max(50),
  repairRounds: z.int().min(0).max(10),
});
export type GateSettings = z.infer<typeof GateSettings>;

export const GATE_DEFAULTS: GateSettings = { checks: [], repairRounds: 2 };

export const CheckResult = z.object({
  name: z.string(),
  command: z.string(),
  passed: z.boolean(),
  exitCode: z.int().nullable(),
  timedOut: z.boolean(),
  ms: z.number(),
  output: z.string(),
});
export type CheckResult = z.infer<typeof CheckResult>;

export const Finding = z.object({ kind: z.string(), message: z.string() });
export type Finding = z.infer<typeof Finding>;

/** What the worker measured. Nothing in it comes from the agent. */
export const GateResult = z.object({
  passed: z.boolean(),
  commit: z.string(),
  checks: z.array(CheckResult),
  findings: z.array(Finding),
});
export type GateResult = z.infer<typeof GateResult>;

export const GATE_EVENTS = {
  "gate.baseline": z.object({ commit: z.string(), checks: z.array(CheckResult) }),
  "gate.finished": GateResult,
  "gate.repair": z.object({ round: z.int() }),
};

/** One line for a commit status, which a forge cuts at 140 characters. */
export function gateSummary({ checks, findings }: GateResult): string {
  const passed = checks.filter((check) => check.passed).length;
  return `${passed} of ${checks.length} checks passed, ${findings.length} findings`;
}

import { z } from "zod";
import { Command, text } from "./fields.ts";
import { strict } from "./parse.ts";
import { MAX_TASK_CHARS } from "./size-limits.ts";

const MAX_STEPS = 20;

const Condition = z.enum(["gate-failed", "gate-passed", "step-failed", "changed"]);
export type Condition = z.infer<typeof Condition>;

const Step = strict({
  run: Command.describe("A command for the sandbox"),
  agent: text(MAX_TASK_CHARS).describe("A task for the agent"),
  when: z.union([Condition, z.array(Condition).min(1)]).describe("The step runs if any of these holds"),
  timeoutMinutes: z.number().positive().max(1440),
})
  .partial()
  .refine((step) => (step.run === undefined) !== (step.agent === undefined), 'needs either "run" or "agent"')
  .refine((step) => step.run || !step.timeoutMinutes, "timeoutMinutes is for a command; the agent has limits.minutes");
export type Step = z.infer<typeof Step>;

export const Steps = z.array(Step).min(1).max(MAX_STEPS);

/** A job of commands alone needs no model. */
export function needsAgent(steps: Step[] | undefined): boolean {
  return steps?.some((step) => step.agent) ?? true;
}

const StepRef = z.object({ number: z.int(), kind: z.enum(["run", "agent"]), text: z.string() });
export type StepRef = z.infer<typeof StepRef>;

/** How a command gets at the output of the steps before it. */
export function outputVariables(earlier: { number: number; output: string }[]): Record<string, string> {
  return Object.fromEntries(earlier.map(({ number, output }) => [`STEP_${number}_OUTPUT`, output]));
}

export const WORKFLOW_EVENTS = {
  "step.started": StepRef,
  /** `output` is the command's, or the agent's last words. */
  "step.finished": StepRef.extend({ status: z.enum(["passed", "failed", "skipped"]), output: z.string() }),
};

import { z } from "zod";
import { Name, text } from "./fields.ts";
import { strict } from "./parse.ts";

const CiFailed = strict({
  branches: z.array(text(200)).min(1).max(50).describe("Names or globs"),
  workflows: z.array(text(200)).min(1).max(50).optional().describe("Names or globs; by default every workflow counts"),
  checks: z.record(text(200), Name).optional().describe("Workflow to the check of the gate that mirrors it"),
});

/** The keys of an automation's `on` that a webhook can satisfy. */
export const EVENT_TRIGGERS = {
  label: text(100).optional(),
  command: z
    .string()
    .regex(/^[/@][\w.-]{1,64}$/, "must be one word that starts with / or @, such as /pullwright")
    .optional(),
  ciFailed: CiFailed.optional(),
  hook: Name.optional().describe("A name under webhooks.hooks in the operator's config"),
};

/** What an automation waits for, as one word by which it is looked up. Labels and commands are in lower case. */
export type Cue = `${"label" | "command" | "hook"}:${string}` | "ciFailed";

export function cuesOf({ label, command, hook, ciFailed }: z.infer<z.ZodObject<typeof EVENT_TRIGGERS>> = {}): Cue[] {
  const cues: (Cue | "" | undefined)[] = [
    label && `label:${label.toLowerCase()}`,
    command && `command:${command.toLowerCase()}`,
    hook && `hook:${hook}`,
    ciFailed && "ciFailed",
  ];
  return cues.flatMap((cue) => cue || []);
}

/** A job that a delivery started. */
export const WebhookTrigger = z.object({
  kind: z.literal("webhook"),
  by: z.string(),
  automation: z.string(),
  event: z.enum(["label", "command", "ciFailed", "hook"]),
  delivery: z.string(),
  subject: z.string().describe("What it is about: a thread, a branch's workflow or an alert. Runs are counted by it"),
  issue: z.int().optional().describe("The issue that the pull request closes"),
  check: z.string().optional().describe("The check that mirrors the failed workflow"),
});
export type WebhookTrigger = z.infer<typeof WebhookTrigger>;

/** A job that goes on with one of our own pull requests. */
export const FollowUpTrigger = z.object({
  kind: z.literal("follow-up"),
  by: z.string(),
  automation: z.string().optional(),
  cause: z.enum(["review", "ci", "conflict"]),
  pullRequest: z.int(),
  remarks: z.array(z.string()).describe("The ids of the comments that it answers"),
  replaces: z.string().optional().describe("In a fork: the commit that the first job pushed, whose place it may take"),
  issue: z.int().optional(),
});
export type FollowUpTrigger = z.infer<typeof FollowUpTrigger>;

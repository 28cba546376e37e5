import { clipMiddle } from "../domain/text.ts";

const MAX_INSTRUCTION_CHARS = 32_000;

export interface Briefing {
  directory: string;
  /** The commands that will judge the work. */
  checks: string[];
  isReadOnly: boolean;
  /** The repository's own instructions for agents. */
  instructions: string[];
}

/** Every word here is paid for on every step of every job. */
export function systemPrompt({ directory, checks, isReadOnly, instructions }: Briefing): string {
  const judged =
    checks.length > 0
      ? `When you stop, your work is checked independently in a clean checkout with: ${checks.map((check) => `\`${check}\``).join(", ")}.`
      : "When you stop, a person checks your work independently.";
  return [
    `You are an engineer working alone in a git checkout at ${directory}${isReadOnly ? ", which is read-only" : ""}. Dependencies are installed and the network is restricted.
Read the code, make the smallest change that does the task well, and test it. ${judged}
Never skip, weaken or special-case a test to pass. If the task cannot be done honestly, call give_up: that beats faking it.
Leave changes in the working tree, without scratch files. To finish, reply with no tool call: a commit subject, a blank line, then what changed and why.`,
    ...instructions.map((text) => `The repository's instructions:\n${clipMiddle(text.trim(), MAX_INSTRUCTION_CHARS)}`),
  ].join("\n\n");
}

export const CUT_OFF = "Your reply reached the output limit, and none of its tool calls ran. Go on in smaller steps.";
export const TRY_AGAIN = "A person has read why you gave up and asks you to try again.";

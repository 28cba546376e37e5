import { clipMiddle } from "../domain/text.ts";

const MAX_INSTRUCTION_CHARS = 32_000;

export interface Briefing {
  directory: string;
  /** The commands that will judge the work. */
  checks: string[];
  isReadOnly: boolean;
  /** From the job and the operator. */
  notes: string[];
  /** The repository's own instructions for agents. */
  instructions: string[];
  /** A subagent, or an agent that is not ours and so lacks our tools. */
  role?: "helper" | "outside";
}

export const GIVE_UP = "GIVE UP:";

/** Every word here is paid for on every step of every job. */
export function systemPrompt({ directory, checks, isReadOnly, notes, instructions, role }: Briefing): string {
  const place = `in a git checkout at ${directory}${isReadOnly ? ", which is read-only" : ""}. Dependencies are installed and the network is restricted.`;
  const judged =
    checks.length > 0
      ? `When you stop, your work is checked independently in a clean checkout with: ${checks.map((check) => `\`${check}\``).join(", ")}.`
      : "When you stop, a person checks your work independently.";
  const giveUp = role === "outside" ? `end with a reply that starts "${GIVE_UP}"` : "call give_up";
  const honesty = `Never skip, weaken or special-case a test to pass. If the task cannot be done honestly, ${giveUp}: that beats faking it.`;
  const helper = `You do one part of an engineer's task ${place}
${honesty}
To finish, reply with no tool call: a short report with the paths and facts that matter. They see nothing else of your work.`;
  const engineer = `You are an engineer working alone ${place}
Read the code, make the smallest change that does the task well, and test it. ${judged}
${honesty}
Leave changes in the working tree, without scratch files. To finish, reply with no tool call: a commit subject, a blank line, then what changed and why.`;
  return [
    role === "helper" ? helper : engineer,
    ...notes,
    ...instructions.map((text) => `The repository's instructions:\n${clipMiddle(text.trim(), MAX_INSTRUCTION_CHARS)}`),
  ].join("\n\n");
}

export const CUT_OFF = "Your reply reached the output limit, and none of its tool calls ran. Go on in smaller steps.";
export const TRY_AGAIN = "A person has read why you gave up and asks you to try again.";
export const RESUMED = "Work on this has already begun. See what git status and git diff show, and go on from there.";

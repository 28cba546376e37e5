import type { Account } from "../domain/forge-events.ts";
import type { Handled } from "../store/deliveries.ts";
import type { Job } from "../store/jobs.ts";
import type { Site } from "./services.ts";

export function nothing(reason: string): Handled {
  return { fate: "ignored", reason };
}

/** A job of a paused automation, or one over budget, has ended before it ran. */
export function started({ id, attempt, reason }: Job): Handled {
  const refusal = attempt === 0 && reason;
  return refusal
    ? { fate: "ignored", reason: refusal, jobs: [id] }
    : { fate: "started", reason: `Started job ${id}.`, jobs: [id] };
}

/** One delivery can concern several automations. Its fate is the most that came of it. */
export function together(all: Handled[], otherwise: string): Handled {
  const fate = (["started", "recorded"] as const).find((each) => all.some((one) => one.fate === each)) ?? "ignored";
  const reasons = [...new Set(all.map(({ reason }) => reason))];
  const reason =
    reasons.length > 5 ? `${reasons.slice(0, 5).join(" ")} And ${reasons.length - 5} more.` : reasons.join(" ");
  return { fate, reason: reason || otherwise, jobs: all.flatMap(({ jobs = [] }) => jobs) };
}

/** Why this account may not start a job, if it may not. What a payload says of its rights is not believed. */
export async function senderRefusal({ forge, path }: Site, sender: Account): Promise<Handled | undefined> {
  if (sender.login.toLowerCase() === (await forge.ownLogin())?.toLowerCase()) {
    return nothing(
      `${sender.login} is the account that Pullwright itself uses. If a person uses it too, give Pullwright its own.`,
    );
  }
  if (sender.isBot) return nothing(`${sender.login} is a bot.`);
  return (await forge.mayWrite(path, sender))
    ? undefined
    : nothing(`${sender.login} has no write permission on ${path}.`);
}

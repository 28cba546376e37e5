import type { Change } from "../domain/change.ts";
import { eventsSince } from "../domain/events.ts";
import type { GateResult } from "../domain/gate.ts";
import type { Ending } from "../domain/outcome.ts";
import { Gate } from "../gate/gate.ts";
import { failureReason, isRed, repairPrompt } from "../gate/verdict.ts";
import { unmetCondition } from "./condition.ts";
import { Desk } from "./desk.ts";
import { needlessWork } from "./needless-work.ts";
import { openWorkspace, type Plan, planJob } from "./plan.ts";
import { publish } from "./publish.ts";
import type { Attempt } from "./services.ts";
import { standingVerdict } from "./standing-verdict.ts";
import { Workflow } from "./workflow.ts";

/** A job's whole way. Each step first looks at the log, so a later attempt goes on where the last one stopped. */
export async function runPipeline(attempt: Attempt): Promise<Ending> {
  const { log } = attempt;
  log.enter("prepare");
  const plan = await planJob(attempt);
  if (plan.checks.length === 0 && plan.settings.test !== false) {
    const fix = 'Set "test" (--test), or "test: false" to have a person approve an unverified change';
    return { outcome: "no_gate", reason: `No test command was found, so nothing could verify the work. ${fix}.` };
  }

  const verdict = standingVerdict(log) ?? (await needlessWork(attempt, plan)) ?? (await workUntilJudged(attempt, plan));
  if ("outcome" in verdict) return verdict;
  const { change, approval } = log.progress;
  if (isRed(verdict)) return { outcome: "gate_failed", reason: failureReason(verdict, change) };
  if (!change)
    return {
      outcome: "no_changes",
      reason: `Nothing was changed${verdict.passed ? ", and the gate is green" : ""}.`,
    };
  if (plan.settings.dryRun) return dryRunEnding(verdict);

  const needsPerson = plan.settings.approval === "always" || verdict.findings.length > 0;
  if (needsPerson && approval?.commit !== change.commit) return heldEnding(verdict);

  log.enter("publish");
  return publish(attempt, plan, change);
}

/** The agent works and the gate judges, until the gate is not red or the repair rounds are used up. */
async function workUntilJudged(attempt: Attempt, plan: Plan): Promise<GateResult | Ending> {
  const { log } = attempt;
  const workspace = openWorkspace(attempt, plan);
  const gate = new Gate(workspace, plan.base.commit, plan.checks, log);
  const desk = new Desk(attempt, plan, workspace, gate);
  const judge = (): Promise<GateResult> => {
    log.enter("gate");
    return gate.judge(log.progress.change?.commit ?? plan.base.commit);
  };
  try {
    log.enter("setup");
    await workspace.prepare();
    const unmet = await unmetCondition(attempt, plan, workspace);
    if (unmet) return unmet;
    const { steps } = plan.settings;
    const unaided = steps && (await new Workflow(attempt, steps, desk, judge).run());
    if (unaided) return unaided;
    for (;;) {
      const change: Change | null = await desk.finishedChange();
      const verdict = await judge();
      const round = eventsSince(log.events, "job.retried").filter((event) => event.type === "gate.repair").length + 1;
      if (!isRed(verdict) || round > plan.settings.gate.repairRounds) return verdict;
      await log.append(
        { type: "gate.repair", data: { round } },
        { type: "model.prompt", data: { text: repairPrompt(verdict, change) } },
      );
    }
  } finally {
    await workspace.close();
  }
}

function dryRunEnding({ passed }: GateResult): Ending {
  const state = passed ? "passed the gate" : "is unverified";
  return {
    outcome: "patch_ready",
    reason: `The change ${state}, and a dry run pushes nothing; read it with "pullwright jobs diff".`,
  };
}

function heldEnding({ findings }: GateResult): Ending {
  const why = findings[0]?.message ?? "The change passed the gate, and this job always needs approval.";
  return { outcome: null, reason: `${why} Read it with "pullwright jobs diff", then approve or reject it.` };
}

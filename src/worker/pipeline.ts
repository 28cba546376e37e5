import { lastEvent } from "../domain/events.ts";
import type { GateResult } from "../domain/gate.ts";
import type { Ending } from "../domain/outcome.ts";
import { failureReason, holdReason, isRed, openFindings } from "../gate/verdict.ts";
import { openGate } from "./judge/open-gate.ts";
import { standingVerdict } from "./judge/standing-verdict.ts";
import { verifyAgain } from "./judge/verify.ts";
import { unmetCondition } from "./prepare/condition.ts";
import { dropEmptyFollowUp, takeUpEarlierWork } from "./prepare/follow-up.ts";
import { needlessWork } from "./prepare/needless-work.ts";
import { openWorkspace, type Plan, planJob } from "./prepare/plan.ts";
import { notReproduced } from "./prepare/reproduce.ts";
import { objectionBeforeWork } from "./publish/manners.ts";
import { moveOntoBase } from "./publish/moved-base.ts";
import { publish } from "./publish/publish.ts";
import type { Attempt } from "./services.ts";
import { Desk } from "./work/desk.ts";
import { workAndRepair } from "./work/repair.ts";
import { replayCalls } from "./work/replay.ts";
import { Workflow } from "./work/workflow.ts";

/** A job's whole way. Each step first looks at the log, so a later attempt goes on where the last one stopped. */
export async function runPipeline(attempt: Attempt): Promise<Ending> {
  const { log } = attempt;
  log.enter("prepare");
  const plan = await planJob(attempt);
  const verifying = lastEvent(log.events, "gate.verifying");
  if (verifying) return verifyAgain(attempt, plan, verifying.data);
  const replaying = lastEvent(log.events, "replay.started");
  if (replaying) return replayCalls(attempt, plan, replaying.data.of);
  if (plan.checks.length === 0 && plan.settings.test !== false) {
    const fix = 'Set "test" (--test), or "test: false" to have a person approve an unverified change';
    return { outcome: "no_gate", reason: `No test command was found, so nothing could verify the work. ${fix}.` };
  }

  // The first of these that has an answer gives it: the gate's verdict, or an ending that needs none.
  const verdict =
    standingVerdict(attempt, plan) ??
    (await objectionBeforeWork(attempt, plan)) ??
    (await needlessWork(attempt, plan)) ??
    (await takeUpEarlierWork(attempt, plan)) ??
    (await workUntilJudged(attempt, plan));
  if ("outcome" in verdict) return verdict;
  if (isRed(verdict)) return { outcome: "gate_failed", reason: failureReason(verdict, log.progress.change) };

  await dropEmptyFollowUp(attempt, plan);
  const { change, approval } = log.progress;
  if (!change)
    return {
      outcome: "no_changes",
      reason: `Nothing was changed${verdict.passed ? ", and the gate is green" : ""}.`,
    };

  const isApproved = approval?.commit === change.commit;
  if (plan.settings.dryRun && (isApproved || openFindings(verdict).length === 0)) return dryRunEnding(verdict);
  const needsPerson = plan.settings.approval === "always" || verdict.findings.length > 0;
  if (needsPerson && !isApproved) return { outcome: null, reason: holdReason(verdict) };
  // While a person decided, the base may have moved into conflict with the change.
  if (isApproved && (await moveOntoBase(attempt, plan))) return runPipeline(attempt);

  log.enter("publish");
  return publish(attempt, plan, change);
}

/** The agent works and the gate judges, until the gate is not red or the repair rounds are used up. */
async function workUntilJudged(attempt: Attempt, plan: Plan): Promise<GateResult | Ending> {
  const { log } = attempt;
  const workspace = openWorkspace(attempt, plan);
  const gate = openGate(attempt, plan, workspace);
  const desk = new Desk(attempt, plan, workspace, gate);
  const judge = (): Promise<GateResult> => {
    log.enter("gate");
    return gate.judge(log.progress.change?.commit ?? plan.base.commit);
  };
  try {
    log.enter("setup");
    await workspace.prepare();
    const unmet = (await unmetCondition(attempt, plan, workspace)) ?? (await notReproduced(attempt, plan, gate));
    if (unmet) return unmet;
    const { steps } = plan.settings;
    const unaided = steps && (await new Workflow(attempt, steps, desk, judge).run());
    return unaided ?? (await workAndRepair(attempt, plan, desk, gate));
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

import type { Ending } from "../../domain/outcome.ts";
import type { Comparison } from "../../domain/replay.ts";
import { oneLine, plural } from "../../domain/text.ts";
import type { Assignment } from "../../runtime/agent.ts";
import { withinTime } from "../../runtime/limits.ts";
import { comparable, type RecordedCall, recordedCalls } from "../../runtime/replay.ts";
import { callTool, type Tool, type ToolOutput } from "../../runtime/tools/tool.ts";
import { listEvents } from "../../store/events.ts";
import { openWorkspace, type Plan } from "../prepare/plan.ts";
import type { Attempt } from "../services.ts";
import { toolsWithoutModel } from "./hire.ts";
import { stepOutput } from "./workflow.ts";

/** The whole way of a job that only runs another's calls again. It calls no model and publishes nothing. */
export async function replayCalls(attempt: Attempt, plan: Plan, of: string): Promise<Ending> {
  const { services, log } = attempt;
  const events = await listEvents(services.db, of);
  const counts = { same: 0, different: 0, skipped: 0 };
  const workspace = openWorkspace(attempt, plan);
  try {
    log.enter("setup");
    const { sandbox } = await workspace.open(log.progress.change?.commit ?? plan.base.commit);
    const { tools, assignment } = await toolsWithoutModel(attempt, plan, sandbox);
    log.enter("agent");
    await withinTime(log.progress, plan.settings.limits, attempt.signal, async (signal) => {
      for (const recorded of recordedCalls(events)) {
        const { seq, step, call, result } = recorded;
        const output = await runAgain(recorded, tools, { ...assignment, signal });
        const [was, now] = [result.text, services.redactor.text(output?.text ?? "")].map(comparable);
        const isSame = was === now && result.failed === output?.failed;
        const verdict: Comparison["verdict"] = !output ? "skipped" : isSame ? "same" : "different";
        counts[verdict]++;
        const data = { seq, step, verdict, call: oneLine(`${call.name} ${call.arguments}`, 200) };
        void log.append({ type: "replay.compared", data: verdict === "different" ? { ...data, was, now } : data });
      }
    });
  } finally {
    await workspace.close();
  }
  // The change was only where a follow-up's calls began.
  await log.append({ type: "change.taken", data: { change: null } });
  const skipped = counts.skipped > 0 ? `; ${counts.skipped} more may act outside the sandbox, and did not run` : "";
  const ran = plural(counts.same + counts.different, "call");
  return {
    outcome: "no_changes",
    reason: `Of ${ran} of job ${of}, ${counts.different} gave another result${skipped}.`,
  };
}

/** Gives nothing for a call that must not run twice. */
async function runAgain(
  { seq, call, offered, env }: RecordedCall,
  tools: Tool[],
  { sandbox, signal, limits }: Assignment,
): Promise<ToolOutput | undefined> {
  if (env) {
    const exit = await sandbox.exec(call.arguments, { env, signal, timeoutMs: limits.minutes * 60_000 });
    return { text: stepOutput(exit), failed: exit.exitCode !== 0 };
  }
  const own = offered?.flatMap((name) => tools.find(({ definition }) => definition.name === name) ?? []) ?? [];
  if (own.find(({ definition }) => definition.name === call.name)?.actsOutside) return undefined;
  return callTool(own, call, { sandbox, signal, replayOf: seq });
}

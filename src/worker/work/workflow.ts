import { JobFailure } from "../../domain/errors.ts";
import { type EventData, type EventLog, eventsSince, lastEvent, type NewEvent } from "../../domain/events.ts";
import type { GateResult } from "../../domain/gate.ts";
import { lastLines, oneLine } from "../../domain/text.ts";
import { type Condition, outputVariables, type Step, type StepRef } from "../../domain/workflow.ts";
import { isRed, repairPrompt } from "../../gate/verdict.ts";
import { describeExit, type ExecResult } from "../../sandbox/sandbox.ts";
import type { Attempt } from "../services.ts";
import type { Desk } from "./desk.ts";

const DEFAULT_TIMEOUT_MINUTES = 30;

type Finished = EventData<"step.finished">;

/** A job's `steps`. Those that the log shows as finished are not run again. */
export class Workflow {
  readonly #attempt: Attempt;
  readonly #steps: Step[];
  readonly #desk: Desk;
  readonly #judge: () => Promise<GateResult>;
  readonly #done: Finished[] = [];
  #judged?: { commit?: string; verdict: GateResult };

  /** `judge` runs the gate on the job's latest change. */
  constructor(attempt: Attempt, steps: Step[], desk: Desk, judge: () => Promise<GateResult>) {
    this.#attempt = attempt;
    this.#steps = steps;
    this.#desk = desk;
    this.#judge = judge;
  }

  /** Gives the final verdict, unless the agent took part and so has its repair rounds to come. */
  async run(): Promise<GateResult | undefined> {
    const { log } = this.#attempt;
    for (const [index, step] of this.#steps.entries()) {
      const ref = refOf(this.#attempt, step, index);
      if (!isDone(log, this.#steps, ref)) await this.#take(step, ref);
      this.#done.push(resultOf(log, ref) as Finished);
    }
    const agentTookPart = this.#done.some(({ kind, status }) => kind === "agent" && status !== "skipped");
    return agentTookPart ? undefined : this.#verdict();
  }

  async #take(step: Step, ref: StepRef): Promise<void> {
    const { log } = this.#attempt;
    const open = lastEvent(eventsSince(log.events, "step.finished"), "step.started")?.data;
    if (!open || !isSame(open, ref)) {
      if (!(await this.#isDue(step))) return log.append(finished(ref, "skipped", ""));
      const prompts = step.agent ? [this.#promptFor(step.agent)] : [];
      await log.append({ type: "step.started", data: ref }, ...prompts);
    }
    if (step.run) return this.#command(step.run, step.timeoutMinutes ?? DEFAULT_TIMEOUT_MINUTES, ref);
    await this.#desk.finishedChange();
    await log.append(finished(ref, "passed", log.progress.agent?.summary ?? ""));
  }

  async #command(command: string, minutes: number, ref: StepRef): Promise<void> {
    const env = outputVariables(this.#done);
    const result = await this.#desk.exec(command, { env, timeoutMs: minutes * 60_000 });
    const output = result.output.trimEnd();
    if (result.exitCode === 0) return void (await this.#desk.takeChange(finished(ref, "passed", output)));

    const failed = finished(ref, "failed", stepOutput(result));
    if (isHandled(this.#steps, ref)) return void (await this.#desk.takeChange(failed));
    await this.#attempt.log.append(failed);
    const what = `Step ${ref.number} (${oneLine(command, 60)}) failed, ${describeExit(result)}`;
    const fix = 'Mend the command, or follow it with a step that has "when: step-failed"';
    throw new JobFailure("setup_failed", `${what}: "${oneLine(lastLines(output, 3), 300)}". ${fix}.`);
  }

  async #isDue({ when }: Step): Promise<boolean> {
    const holds: Record<Condition, () => boolean | Promise<boolean>> = {
      "step-failed": () => this.#done.at(-1)?.status === "failed",
      changed: () => this.#attempt.log.progress.change !== null,
      "gate-failed": async () => isRed(await this.#verdict()),
      "gate-passed": async () => (await this.#verdict()).passed,
    };
    for (const condition of [when ?? []].flat()) if (await holds[condition]()) return true;
    return when === undefined;
  }

  /** The gate runs once for each change, however many conditions ask. */
  async #verdict(): Promise<GateResult> {
    return this.#knownVerdict() ?? this.#newVerdict();
  }

  #knownVerdict(): GateResult | undefined {
    const { gate, change } = this.#attempt.log.progress;
    return gate && this.#judged?.commit === change?.commit ? this.#judged?.verdict : undefined;
  }

  async #newVerdict(): Promise<GateResult> {
    this.#judged = { commit: this.#attempt.log.progress.change?.commit, verdict: await this.#judge() };
    return this.#judged.verdict;
  }

  /** The step's task, after what has happened since the agent last worked. */
  #promptFor(task: string): NewEvent {
    const { log, job } = this.#attempt;
    const ran = this.#done.filter(({ status }) => status !== "skipped");
    const commands = ran.slice(ran.findLastIndex(({ kind }) => kind === "agent") + 1);
    const verdict = this.#knownVerdict();
    const parts = [
      ...commands.map(({ text, output }) => `This has been run in the checkout:\n$ ${text}\n${output}`.trimEnd()),
      ...(verdict && isRed(verdict) ? [repairPrompt(verdict, log.progress.change)] : []),
      task === job.request.task ? "Now do the task." : `Your part now: ${task}`,
    ];
    return { type: "model.prompt", data: { text: parts.join("\n\n") } };
  }
}

export function stepOutput(result: ExecResult): string {
  const output = result.output.trimEnd();
  return result.exitCode === 0 ? output : `${output}\n[${describeExit(result)}]`.trimStart();
}

/** While there are, a verdict has only answered a step's condition, and is not the job's. */
export function hasStepsLeft(attempt: Attempt, steps: Step[] = []): boolean {
  return steps.some((step, index) => !isDone(attempt.log, steps, refOf(attempt, step, index)));
}

function refOf({ services }: Attempt, { run, agent }: Step, index: number): StepRef {
  return { number: index + 1, kind: run ? "run" : "agent", text: services.redactor.text(run ?? agent ?? "") };
}

/** A command whose failure ended the job runs again on a retry. */
function isDone(log: EventLog, steps: Step[], ref: StepRef): boolean {
  const result = resultOf(log, ref);
  return result !== undefined && (result.status !== "failed" || isHandled(steps, ref));
}

function isHandled(steps: Step[], { number }: StepRef): boolean {
  return [steps[number]?.when].flat().includes("step-failed");
}

function resultOf({ events }: EventLog, ref: StepRef): Finished | undefined {
  // A move to a new base that dropped the change has undone the steps before it.
  const start = events.findLastIndex(
    ({ type, data }, index) => type === "change.taken" && !data.change && events[index - 1]?.type === "gate.rebased",
  );
  const results = events.slice(start + 1).flatMap(({ type, data }) => (type === "step.finished" ? data : []));
  const result = results.findLast(({ number }) => number === ref.number);
  return result && isSame(result, ref) ? result : undefined;
}

/** A retry may have changed the steps. */
function isSame(one: StepRef, other: StepRef): boolean {
  return one.number === other.number && one.kind === other.kind && one.text === other.text;
}

function finished(ref: StepRef, status: Finished["status"], output: string): NewEvent {
  return { type: "step.finished", data: { ...ref, status, output } };
}

import { randomBytes } from "node:crypto";
import { commandOf } from "../domain/check.ts";
import { InputError, JobFailure, messageOf } from "../domain/errors.ts";
import { EVENT_VERSION, type EventLog, type JobEvent, lastEvent, type NewEvent } from "../domain/events.ts";
import { progressOf } from "../domain/progress.ts";
import type { Redactor } from "../domain/redactor.ts";
import { locateRepo } from "../domain/repo.ts";
import type { RefusedHost } from "../domain/sandbox.ts";
import { resolveSettings } from "../domain/settings.ts";
import { oneLine } from "../domain/text.ts";
import type { ToolchainReport } from "../domain/toolchain.ts";
import { runCheck } from "../gate/checks.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { Mirror } from "../workspace/mirror.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { diagnose } from "./diagnosis.ts";
import { openWorkspace, planOn, remoteOf, type Site } from "./prepare/plan.ts";

/** Whether a job on a repository could be verified, as found with no model. */
export interface Readiness {
  repo: string;
  ready: boolean;
  /** How far it got. */
  stage: "repository" | "detection" | "setup" | "baseline";
  cause: string | null;
  /** A line of configuration. A `cause` that already says what to do has none. */
  fix: string | null;
  setup: string | null;
  checks: { name: string; command: string; passed: boolean; testsPassed: number | null; ms: number }[];
  toolchains: ToolchainReport[];
  refusedHosts: RefusedHost[];
  /** The end of the output of what failed. */
  output: string | null;
  ms: number;
}

export interface Inspection {
  site: Site;
  repo: string;
  /** Job fields from the command line. */
  fields: object;
  signal: AbortSignal;
  onEvent(event: JobEvent): void;
}

/** Runs detection, setup and the baseline just as a job would, which leaves the job's snapshot warm. */
export async function checkReadiness(inspection: Inspection): Promise<Readiness> {
  const started = Date.now();
  const log = memoryLog(inspection.site.redactor, inspection.onEvent);
  const found: Readiness = {
    ...{ repo: inspection.repo, ready: false, stage: "repository", cause: null, fix: null },
    ...{ setup: null, checks: [], toolchains: [], refusedHosts: [], output: null, ms: 0 },
  };
  try {
    await inspect(inspection, log, found);
  } catch (error) {
    const doing = lastEvent(log.events, "job.note")?.data.text;
    if (inspection.signal.aborted) found.cause ??= `Interrupted${doing ? ` after "${doing}"` : ""}.`;
    else if (error instanceof JobFailure || error instanceof InputError) found.cause = error.message;
    else found.cause = `The worker failed: ${oneLine(messageOf(error), 300)}.`;
    if (found.stage === "setup") found.output = lastEvent(log.events, "setup.finished")?.data.output || null;
  }
  const { toolchains, refusedHosts } = log.progress;
  return inspection.site.redactor.value({ ...found, toolchains, refusedHosts, ms: Date.now() - started });
}

/** Lends the sandbox that an agent would get. If setup fails, it is one from before setup, to find out why. */
export async function withSandbox<Result>(
  inspection: Inspection,
  use: (sandbox: Sandbox, problem?: string) => Promise<Result>,
): Promise<Result> {
  const { workspace, plan } = await open(inspection, memoryLog(inspection.site.redactor, inspection.onEvent));
  try {
    const opened = await workspace.open(plan.base.commit).catch((error) => {
      if (error instanceof JobFailure && error.outcome === "setup_failed") return error;
      throw error;
    });
    if (!(opened instanceof JobFailure)) return await use(opened.sandbox);
    const problem = `${opened.message}\nThis sandbox is from before setup, which is:\n${plan.project.setup?.install}`;
    return await use(await workspace.openBeforeSetup(), problem);
  } finally {
    await workspace.close();
  }
}

async function open(
  { site, repo: name, fields, signal }: Inspection,
  log: EventLog,
): Promise<{ workspace: Workspace; plan: Awaited<ReturnType<typeof planOn>> }> {
  const request = { ...fields, repo: name, task: "check" };
  const repo = locateRepo(name, site.config.forges);
  const mirror = new Mirror(site.mirrorsFolder, remoteOf(repo, site), signal);
  const base = await mirror.fetchBase(resolveSettings(request, repo, site.config).base);
  const plan = await planOn(site, request, repo, mirror, base);
  const job = { id: `check${randomBytes(4).toString("hex")}`, attempt: 0 };
  return { workspace: openWorkspace({ services: site, job, log, signal }, plan), plan };
}

async function inspect(inspection: Inspection, log: EventLog, found: Readiness): Promise<void> {
  const note = (text: string): Promise<void> => log.append({ type: "job.note", data: { text } });
  inspection.signal.throwIfAborted();
  await note("Fetching");
  const { workspace, plan } = await open(inspection, log);
  try {
    Object.assign(found, { stage: "detection", setup: plan.project.setup?.install ?? null });
    if (plan.checks.length === 0 && plan.settings.test !== false) {
      Object.assign(found, { cause: "No test command was found.", fix: "test: <the command that runs the tests>" });
      return;
    }
    found.stage = "setup";
    await note("Setting up");
    const { sandbox } = await workspace.open(plan.base.commit);
    found.stage = "baseline";
    for (const check of plan.checks) {
      await note(`Running ${oneLine(commandOf(check), 100)}`);
      const run = await runCheck(sandbox, { timeoutMinutes: plan.settings.gate.timeoutMinutes, ...check });
      const { name, command, passed, ms } = run;
      const testsPassed = run.tests?.filter(({ status }) => status === "passed").length ?? null;
      found.checks.push({ name, command, passed, testsPassed, ms });
      const diagnosis = diagnose(run, log.progress.refusedHosts, plan.settings.services);
      if (diagnosis && !found.cause) Object.assign(found, diagnosis, { output: run.output });
    }
    found.ready = found.cause === null;
  } finally {
    await workspace.close();
  }
}

function memoryLog(redactor: Redactor, onEvent: (event: JobEvent) => void): EventLog {
  const events: JobEvent[] = [];
  return {
    events,
    get progress() {
      return progressOf(events);
    },
    async append(...added: NewEvent[]): Promise<void> {
      for (const event of redactor.value(added)) {
        events.push({ ...event, seq: events.length + 1, version: EVENT_VERSION, time: new Date().toISOString() });
        onEvent(events.at(-1) as JobEvent);
      }
    },
  };
}

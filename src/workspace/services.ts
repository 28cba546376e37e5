import { setTimeout as sleep } from "node:timers/promises";
import { asStrings, type Service } from "../domain/service.ts";
import { lastLines, oneLine, shellQuote } from "../domain/text.ts";
import type { Image, Sidecar } from "../sandbox/backend.ts";
import type { CommandOptions, Sandbox } from "../sandbox/sandbox.ts";
import { explainedFailure, type SetupRun } from "./setup.ts";

const LOGS = "/tmp/services";
const DEFAULT_TIMEOUT_SECONDS = 120;
const PROBE_TIMEOUT_MS = 30_000;

export interface NamedService extends Omit<Service, "image"> {
  name: string;
  image?: Image;
}

/** Starts services on a sandbox's loopback and waits for them all. Gives the first failure, whose output explains it. */
export async function startServices(sandbox: Sandbox, services: NamedService[]): Promise<SetupRun | undefined> {
  const failures = await Promise.all(services.map((service) => start(sandbox, service)));
  return failures.find(Boolean);
}

async function start(sandbox: Sandbox, service: NamedService): Promise<SetupRun | undefined> {
  const { name, image, port, ready, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = service;
  const started = Date.now();
  const env = asStrings(service.env);
  const running = await (image ? sandbox.startSidecar({ name, image, env }) : runInside(sandbox, service, env));
  const listens = (): Promise<boolean> =>
    succeeds(sandbox, `: <>/dev/tcp/127.0.0.1/${port} || : <>/dev/tcp/::1/${port}`, { cwd: "/" });
  const failure = async (what: string): Promise<SetupRun> => {
    const said = oneLine(lastLines(await running.output(), 5).slice(-400), 400) || "nothing";
    const output = `The service "${name}" ${what}. It said: ${said.replace(/\.$/, "")}. Correct services.${name}.`;
    return explainedFailure(`service ${name}`, output);
  };
  for (let waitMs = 20; ; waitMs = Math.min(waitMs * 1.5, 500)) {
    const isListening = await listens();
    if (isListening && (!ready || (await running.succeeds(ready)))) return undefined;
    if (!(await running.isRunning())) return failure("ended before it was ready");
    if (Date.now() - started > timeoutSeconds * 1000) {
      const lack = isListening ? 'did not pass its "ready" command' : `did not listen on port ${port}`;
      return failure(`${lack} within ${timeoutSeconds} seconds`);
    }
    await sleep(waitMs);
  }
}

async function runInside(
  sandbox: Sandbox,
  { name, run = "" }: NamedService,
  env: Record<string, string>,
): Promise<Sidecar> {
  const log = `${LOGS}/${name}.log`;
  // A command that succeeds may have left a daemon behind, so only a failure marks the end.
  const script = `mkdir -p ${LOGS}; { cd ${shellQuote(sandbox.cwd)} && bash -c ${shellQuote(run)} || touch ${log}.failed; } >${log} 2>&1 &`;
  await sandbox.capture(script, { env });
  return {
    succeeds: (command) => succeeds(sandbox, command, { env }),
    isRunning: () => succeeds(sandbox, `[ ! -e ${log}.failed ]`, { cwd: "/" }),
    output: async () => (await sandbox.exec(`tail -c 4000 ${log}`, { cwd: "/", timeoutMs: PROBE_TIMEOUT_MS })).output,
  };
}

async function succeeds(sandbox: Sandbox, command: string, options?: CommandOptions): Promise<boolean> {
  return (await sandbox.exec(command, { ...options, timeoutMs: PROBE_TIMEOUT_MS })).exitCode === 0;
}

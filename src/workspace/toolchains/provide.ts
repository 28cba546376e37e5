import semver from "semver";
import { oneLine } from "../../domain/text.ts";
import type { ToolchainReport } from "../../domain/toolchain.ts";
import { HOME } from "../../sandbox/layout.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { complaintIn, explainedFailure, runSetup, type SetupRun } from "../setup.ts";
import type { Pin } from "./pins.ts";
import { expose, installer, RUST_CHANNEL, SCRATCH } from "./sources.ts";
import { factsOf, TOOLCHAINS, type ToolFacts } from "./tools.ts";
import { describePins, type Want } from "./wants.ts";

/** Out of the way of the project's own Python environment. Commands start in "/", away from the workspace's pins. */
const PRELUDE = `PATH=\${PATH#${HOME}/.venv/bin:}; unset VIRTUAL_ENV\n`;
const JAVA_HOME = `ln -sfn "$(java -XshowSettings:properties -version 2>&1 | sed -n 's/\\/jre$//; s/.*java.home = //p')" ${TOOLCHAINS}/jdk`;
const NOT_FOUND = 127;
const UNKNOWN_VERSION = "one of unknown version";

interface Provided {
  toolchains: ToolchainReport[];
  /** Set if a pin cannot be met. Its output is the sentence that says so. */
  failure?: SetupRun;
}

/** Makes each tool on the sandbox's path satisfy its pins. The image's own is used where it does. */
export async function provideToolchains(
  sandbox: Sandbox,
  wants: Want[],
  note: (text: string) => void,
): Promise<Provided> {
  const toolchains: ToolchainReport[] = [];
  await sandbox.capture(`chmod -R u+w ${TOOLCHAINS} 2>/dev/null; rm -rf ${TOOLCHAINS}; mkdir -p ${TOOLCHAINS}/bin`);
  for (const { tool, pins } of wants) {
    const facts = factsOf(tool);
    const required = pins.filter(({ isPreference }) => !isPreference);
    const had = await versionOf(sandbox, facts);
    if (had && facts.realFolder) await sandbox.capture(PRELUDE + expose(facts, `$(${facts.realFolder})`));
    let version = had;
    for (const goal of required.length < pins.length ? [pins, required] : [pins]) {
      if (satisfies(version, goal)) break;
      note(`Installing ${named(tool, goal)}`);
      const ranges = goal.map((pin) => pin.version);
      const run = await sandbox.egress.whileOpen(() => runSetup(sandbox, PRELUDE + installer(facts, ranges), "/"));
      version = await versionOf(sandbox, facts);
      // Nothing can run on the wrong version of a tool that is absent, and the checks will show whether they need it.
      const isHarmless = facts.isOptional && version === undefined;
      if (goal.length === required.length && !satisfies(version, goal) && !isHarmless)
        return { toolchains, failure: unmet(facts, goal, had, run) };
    }
    if (tool === "java") await sandbox.capture(PRELUDE + JAVA_HOME);
    toolchains.push({ name: tool, version: version ?? null, pin: describePins(pins) });
  }
  await sandbox.capture(`rm -rf ${SCRATCH}`);
  return { toolchains };
}

async function versionOf(sandbox: Sandbox, { name, probe, isOptional }: ToolFacts): Promise<string | undefined> {
  const { exitCode, output } = await sandbox.exec(PRELUDE + probe, { cwd: "/", timeoutMs: 120_000 });
  const version = exitCode === 0 ? /\d+(\.\d+)+(-nightly|-beta)?|(?<=javac )\d+/.exec(output)?.[0] : undefined;
  if (!version && isOptional && exitCode !== NOT_FOUND) return UNKNOWN_VERSION;
  return name === "java" ? version?.replace(/^1\./, "") : version;
}

function satisfies(version: string | undefined, pins: Pin[]): boolean {
  const meets = (wanted: string): boolean =>
    RUST_CHANNEL.test(wanted)
      ? Boolean(version?.endsWith(`-${wanted.replace(/-.*/, "")}`))
      : semver.satisfies(semver.coerce(version) ?? "", wanted);
  return version !== undefined && pins.every((pin) => meets(pin.version));
}

function named(tool: string, pins: Pin[]): string {
  return [tool, describePins(pins)].filter(Boolean).join(" ");
}

function unmet({ name, image }: ToolFacts, pins: Pin[], had: string | undefined, run: SetupRun): SetupRun {
  const tag = pins.map(({ version }) => version).find((version) => /^[\d.]+$/.test(version)) ?? "<version>";
  // One from each source that was tried.
  const errors = [...run.output.matchAll(/^error: (.+)/gim)].slice(-2).map(([, line = ""]) => oneLine(line, 200));
  const why = errors.join("; ").replace(/\.$/, "") || complaintIn(run.output);
  const output = [
    `The project needs ${named(name, pins)}, the sandbox has ${had ?? "none"},`,
    `and installing it failed: ${run.exitCode === 0 ? "it does not run here" : why}.`,
    image
      ? `Set sandbox: { image: "${image}:${tag}" }, or choose another with toolchains: { ${name}: "<version>" }.`
      : `Set a sandbox.image that has it, or accept the sandbox's with toolchains: { ignore: [${name}] }.`,
  ];
  return explainedFailure(`install ${name}`, output.join(" "));
}

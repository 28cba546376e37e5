import semver from "semver";
import { shellQuote } from "../../domain/text.ts";
import type { Tool, ToolchainReport } from "../../domain/toolchain.ts";
import { HOME } from "../../sandbox/layout.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { complaintIn, explainedFailure, runSetup, type SetupRun } from "../setup.ts";
import { TOOLCHAINS, TOOLS } from "./tools.ts";
import { describePins, type Want } from "./wants.ts";

/** Out of the way of the project's own Python environment. Commands start in "/", away from the workspace's pins. */
const PRELUDE = `PATH=\${PATH#${HOME}/.venv/bin:}; unset VIRTUAL_ENV\n`;
const SCRATCH = "/tmp/toolchains";
const RUST_CHANNEL = /^(nightly|beta)(-[\d-]+)?$/;

// rattler is the conda project's own installer. It comes by pip, so no download address is ours to keep.
const CONDA_INSTALL = `
import asyncio, os, sys, rattler
prefix, bare, others, *specs = sys.argv[1:]
async def main():
    gateway = rattler.Gateway(cache_dir="${SCRATCH}/index")
    channel = os.environ.get("PULLWRIGHT_CONDA_CHANNEL", "conda-forge")
    for spec in specs:
        try:
            records = await rattler.solve([channel], [spec, *others.split()], gateway, virtual_packages=rattler.VirtualPackage.detect())
        except rattler.exceptions.SolverError:
            continue
        wanted = [each for each in records if not bare or each.name.normalized == bare]
        return await rattler.install(wanted, prefix, cache_dir="${SCRATCH}/packages", show_progress=False)
    sys.exit("error: " + channel + " has no such release for this platform")
asyncio.run(main())
sys.stdout.flush(); os._exit(0)`;

const JAVA_HOME = `ln -sfn "$(java -XshowSettings:properties -version 2>&1 | sed -n 's/\\/jre$//; s/.*java.home = //p')" ${TOOLCHAINS}/jdk`;

export interface Provided {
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
  for (const want of wants) {
    const { tool, pins } = want;
    const pin = describePins(pins);
    const had = await versionOf(sandbox, tool);
    let version = had;
    if (!satisfies(had, want)) {
      note(`Installing ${tool}${pin ? ` ${pin}` : ""}`);
      const run = await sandbox.egress.whileOpen(() => runSetup(sandbox, PRELUDE + installer(want), "/"));
      version = await versionOf(sandbox, tool);
      const required = { tool, pins: pins.filter(({ isPreference }) => !isPreference) };
      if (!satisfies(version, required)) return { toolchains, failure: unmet(want, had, run) };
    } else if (TOOLS[tool].realFolder) {
      await sandbox.capture(`${PRELUDE}${expose(tool, `$(${TOOLS[tool].realFolder})`)}`);
    }
    if (tool === "java") await sandbox.capture(PRELUDE + JAVA_HOME);
    toolchains.push({ name: tool, version: version ?? null, pin });
  }
  await sandbox.capture(`rm -rf ${SCRATCH}`);
  return { toolchains };
}

async function versionOf(sandbox: Sandbox, tool: Tool): Promise<string | undefined> {
  const { exitCode, output } = await sandbox.exec(PRELUDE + TOOLS[tool].probe, { cwd: "/", timeoutMs: 120_000 });
  const version = exitCode === 0 ? /\d+(\.\d+)+(-nightly|-beta)?|(?<=javac )\d+/.exec(output)?.[0] : undefined;
  return tool === "java" ? version?.replace(/^1\./, "") : version;
}

function satisfies(version: string | undefined, { pins }: Want): boolean {
  const meets = (wanted: string): boolean =>
    RUST_CHANNEL.test(wanted)
      ? Boolean(version?.endsWith(`-${wanted.replace(/-.*/, "")}`))
      : semver.satisfies(semver.coerce(version) ?? "", wanted);
  return version !== undefined && pins.every((pin) => meets(pin.version));
}

/** A script that installs the tool. Go and Rust have managers of their own, which go first where they can serve. */
function installer({ tool, pins }: Want): string {
  const ranges = pins.map(({ version }) => version);
  const channel = tool === "rust" && ranges.find((range) => RUST_CHANNEL.test(range));
  if (channel) {
    return `export RUSTUP_HOME=${TOOLCHAINS}/rustup; rustup toolchain install --no-self-update ${channel} &&
      ${expose(tool, `$(rustup run ${channel} rustc --print sysroot)/bin`)}`;
  }
  if (!ranges.every((range) => semver.validRange(range))) return 'echo "error: that is not a version number"; false';
  const range = intersection(ranges);
  const lowest = semver.minVersion(range);
  if (!lowest) return 'echo "error: no version satisfies all of that"; false';
  const fromGo = `root=$(GOTOOLCHAIN=go${lowest} go env GOROOT); ${expose(tool, "$root/bin")}`;
  const sources = [
    ...(tool === "go" && semver.gte(lowest, "1.21.0") ? [fromGo] : []),
    fromConda(tool, range),
    ...(tool === "node" ? [nodeFromNpm(range)] : []),
  ];
  return sources.map((script) => `bash -ec ${shellQuote(script)}`).join(" || ");
}

/** Repositories pin Node to the patch, and conda-forge skips many of those. */
function nodeFromNpm(range: string): string {
  const prefix = `${TOOLCHAINS}/node-release`;
  return `name=node-linux-$(node -p process.arch)
    npm install --silent --ignore-scripts --no-save --cache ${SCRATCH}/npm --prefix ${prefix} $name@${shellQuote(range)}
    ${expose("node", `${prefix}/node_modules/$name/bin`)}`;
}

function fromConda(tool: Tool, range: string): string {
  const { packages, isBare, preferred } = TOOLS[tool];
  const [name = "", ...others] = packages;
  const prefix = `${TOOLCHAINS}/${tool}`;
  const ranges = [...(preferred ? [intersection([range, preferred])] : []), range];
  const args = [prefix, isBare ? name : "", others.join(" "), ...ranges.map((each) => `${name} ${condaRange(each)}`)];
  return `python3 -m pip --version >/dev/null || { echo "error: installing it takes Python with pip, which the image lacks"; exit 1; }
    python=$(python3 -c 'import sys; print(sys.executable)')
    [ -d ${SCRATCH}/rattler ] || "$python" -m pip install -q --only-binary :all: --target ${SCRATCH}/rattler 'py-rattler==0.30.*'
    PYTHONPATH=${SCRATCH}/rattler "$python" -c ${[CONDA_INSTALL, ...args].map(shellQuote).join(" ")}
    # As with a system's Python, pip then installs into the home folder, which a snapshot can tell from the toolchain.
    chmod a-w ${prefix}/lib/python*/site-packages 2>/dev/null || true
    ${expose(tool, `${prefix}/bin`)}`;
}

/** Scripts rather than links, since several of these find their files by the path that they were started with. */
function expose(tool: Tool, folder: string): string {
  return `{ folder=${folder}; for name in ${TOOLS[tool].programs.join(" ")}; do [ -x "$folder/$name" ] || continue
    printf '#!/bin/sh\\nexec "%s" "$@"\\n' "$folder/$name" > ${TOOLCHAINS}/bin/$name; chmod +x ${TOOLCHAINS}/bin/$name; done; }`;
}

function intersection(ranges: string[]): string {
  const alternatives = ranges.map((range) => new semver.Range(range).set.map((comparators) => comparators.join(" ")));
  return alternatives.reduce((all, next) => all.flatMap((a) => next.map((b) => `${a} ${b}`)), [">=0.0.1"]).join(" || ");
}

export function condaRange(range: string): string {
  const bound = ({ operator, semver: { major, minor, patch } }: semver.Comparator): string =>
    // "a0" keeps out the pre-releases of an upper bound, as npm's "-0" does.
    `${operator || "=="}${major}.${minor}.${patch}${operator === "<" ? "a0" : ""}`;
  return new semver.Range(range).set.map((comparators) => comparators.map(bound).join(",")).join("|");
}

function unmet({ tool, pins }: Want, had: string | undefined, run: SetupRun): SetupRun {
  const tag = pins.map(({ version }) => version).find((version) => /^[\d.]+$/.test(version)) ?? "<version>";
  const output = [
    `The project needs ${[tool, describePins(pins)].filter(Boolean).join(" ")}, the sandbox has ${had ?? "none"},`,
    `and installing it failed: ${run.exitCode === 0 ? "it does not run here" : complaintIn(run.output)}.`,
    `Set sandbox: { image: "${TOOLS[tool].image}:${tag}" }, or choose another with toolchains: { ${tool}: "<version>" }.`,
  ];
  return explainedFailure(`install ${tool}`, output.join(" "));
}

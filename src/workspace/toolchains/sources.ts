import semver from "semver";
import { shellQuote } from "../../domain/text.ts";
import { TOOLCHAINS, type ToolFacts } from "./tools.ts";

// Shell scripts that install a toolchain. Each gets it from its makers or from conda-forge.

export const SCRATCH = "/tmp/toolchains";
export const RUST_CHANNEL = /^(nightly|beta)(-[\d-]+)?$/;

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

/** Tries the tool's sources in turn, for a version within all of the ranges. */
export function installer(facts: ToolFacts, ranges: string[]): string {
  const channel = facts.name === "rust" && ranges.find((range) => RUST_CHANNEL.test(range));
  if (channel) return fromRustup(facts, channel);
  if (!ranges.every((range) => semver.validRange(range))) return 'echo "error: that is not a version number"; false';
  const range = intersection(ranges);
  const lowest = semver.minVersion(range)?.version;
  if (!lowest) return 'echo "error: no version satisfies all of that"; false';
  const sources = [
    ...(facts.name === "go" && semver.gte(lowest, "1.21.0") ? [fromGo(facts, lowest)] : []),
    fromConda(facts, range),
    // Repositories pin these to the patch, and conda-forge skips many of those.
    ...(facts.name === "node" ? [fromNodeProject(facts, range)] : []),
    ...(facts.name === "rust" ? [fromRustup(facts, semver.satisfies("1.999.0", range) ? "stable" : lowest)] : []),
  ];
  return sources.map((script) => `bash -ec ${shellQuote(script)}`).join(" || ");
}

/** Puts scripts on the path rather than links, since several of these find their files by the path that started them. */
export function expose({ programs }: ToolFacts, folder: string): string {
  return `{ folder=${folder}; for name in ${programs}; do [ -x "$folder/$name" ] || continue
    printf '#!/bin/sh\\nexec "%s" "$@"\\n' "$folder/$name" > ${TOOLCHAINS}/bin/$name; chmod +x ${TOOLCHAINS}/bin/$name; done; }`;
}

function fromGo(facts: ToolFacts, version: string): string {
  return `root=$(GOTOOLCHAIN=go${version} go env GOROOT); ${expose(facts, "$root/bin")}`;
}

function fromRustup(facts: ToolFacts, toolchain: string): string {
  return `export RUSTUP_HOME=${TOOLCHAINS}/rustup; rustup toolchain install --no-self-update ${toolchain} &&
    ${expose(facts, `$(rustup run ${toolchain} rustc --print sysroot)/bin`)}`;
}

function fromNodeProject(facts: ToolFacts, range: string): string {
  const lowest = semver.minVersion(range);
  const major = [facts.preferred, lowest?.major].find((each) => semver.satisfies(`${each}.999.999`, range));
  return `release=\${NODEJS_ORG_MIRROR:-https://nodejs.org/dist}; release=\${release%/}/${major ? `latest-v${major}.x` : `v${lowest}`}
    get() { curl -fsSLO "$release/$1" || { echo "error: could not download $release/$1"; exit 1; }; }
    mkdir -p ${SCRATCH} ${TOOLCHAINS}/node; cd ${SCRATCH}; get SHASUMS256.txt
    grep -E " node-v[0-9.]+-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/').tar.gz$" SHASUMS256.txt > sum ||
      { echo "error: $release has no build for this platform"; exit 1; }
    read -r _ archive < sum; get $archive
    sha256sum --status -c sum || { echo "error: $archive has the wrong checksum"; exit 1; }
    tar -xzf $archive --no-same-owner --strip-components 1 -C ${TOOLCHAINS}/node
    ${expose(facts, `${TOOLCHAINS}/node/bin`)}`;
}

function fromConda(facts: ToolFacts, range: string): string {
  const { packages, isBare, preferred } = facts;
  const [name = "", ...others] = packages;
  const prefix = `${TOOLCHAINS}/conda/${facts.name}`;
  const ranges = [...(preferred ? [intersection([range, preferred])] : []), range];
  const args = [prefix, isBare ? name : "", others.join(" "), ...ranges.map((each) => `${name} ${condaRange(each)}`)];
  return `python3 -m pip --version >/dev/null || { echo "error: installing it takes Python with pip, which the image lacks"; exit 1; }
    python=$(python3 -c 'import sys; print(sys.executable)')
    [ -d ${SCRATCH}/rattler ] || "$python" -m pip install -q --only-binary :all: --target ${SCRATCH}/rattler 'py-rattler==0.30.*'
    PYTHONPATH=${SCRATCH}/rattler "$python" -c ${[CONDA_INSTALL, ...args].map(shellQuote).join(" ")}
    # As with a system's Python, pip then installs into the home folder, which a snapshot can tell from the toolchain.
    chmod a-w ${prefix}/lib/python*/site-packages 2>/dev/null || true
    prefix=${prefix}; ${expose(facts, "$prefix/bin")}`;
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

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import type { CommandCheck, TestResult } from "../../domain/check.ts";
import { packageFile } from "../../domain/package-files.ts";
import { MB } from "../../domain/size-limits.ts";
import { shellQuote } from "../../domain/text.ts";
import { GUEST_NODE, HOME, STATE, WORKSPACE } from "../../sandbox/layout.ts";
import { CommandError, OutputLimitError, type Sandbox } from "../../sandbox/sandbox.ts";
import { readResults } from "./read.ts";
import { type Results, unread } from "./report.ts";

const MAX_REPORT_BYTES = 64 * MB;
const COLLECT_TIMEOUT_MS = 120_000;
const PROBES = packageFile("dist/probes/");

/**
 * Gets per-test results out of one run of a command, whatever starts the runner and whichever flags it is given.
 * The command's text stays as it is: probes reach the runners through the environment, from a folder outside the
 * workspace, and write there.
 */
export class Collector {
  readonly #sandbox: Sandbox;
  readonly #check: CommandCheck;
  /** Coverage tools leave out whatever lies under node_modules. */
  readonly #folder = `${STATE}/node_modules/${randomBytes(8).toString("hex")}`;

  constructor(sandbox: Sandbox, check: CommandCheck) {
    this.#sandbox = sandbox;
    this.#check = check;
  }

  /** Runs the check, between `install` and `collect`. */
  get command(): string {
    const { run, report } = this.#check;
    const folder = this.#folder;
    const shell = `bash --norc -c "$(<${folder}/command)"`;
    if (report === "stdout") return `${shell} >${folder}/stdout; status=$?; cat ${folder}/stdout; exit $status`;
    if (report) return run;
    return `export PATH=${folder}/bin:$PATH
      export PYTHONPATH=${folder}/python\${PYTHONPATH:+:$PYTHONPATH}
      export NODE_OPTIONS="\${NODE_OPTIONS:+$NODE_OPTIONS }--require=${folder}/node.cjs"
      exec ${shell}`;
  }

  async install(only?: TestResult[]): Promise<void> {
    const { run, report } = this.#check;
    const folder = this.#folder;
    const wanted = only?.map((test) => ({ ...test, file: test.file && posix.resolve(WORKSPACE, test.file) }));
    await this.#script([
      `set -e; mkdir -p ${folder}/{bin,python,records}; : >${folder}/started`,
      write(`${folder}/command`, run),
      ...(report ? [] : probes(folder)),
      ...(wanted ? [write(`${folder}/only.json`, JSON.stringify(wanted))] : []),
      // Gradle runs no test whose results are up to date.
      ...(only && !report ? [`${jvmReports()} | while read -rd '' f; do rm -f -- "$f"; done`] : []),
      // File times move in ticks of up to 10 ms, and a report counts only if it is newer than `started`.
      `until : >${folder}/now; [[ ${folder}/now -nt ${folder}/started ]]; do sleep 0.002; done`,
    ]);
  }

  /** Also takes away all that `install` put there. */
  async collect(): Promise<Results> {
    const { report } = this.#check;
    const folder = this.#folder;
    const pattern = report === "stdout" ? `${folder}/stdout` : report;
    const list = pattern
      ? `IFS=; pattern=${shellQuote(pattern)}; [ ! -d "$pattern" ] || pattern+='/**/*.@(xml|tap)'; printf '%s\\0' $pattern`
      : `printf '%s\\0' ${folder}/records/*; ${jvmReports()}`;
    try {
      // Only what this run wrote counts, so a report that came with the change proves nothing.
      const bytes = await this.#script([
        `trap 'rm -rf ${folder} ${PATH_FILES}' EXIT`,
        `[ -e ${folder}/started ] || exit 1`,
        `{ ${list}; } | while IFS= read -rd '' f; do`,
        `  if [[ -f $f && $f -nt ${folder}/started ]]; then printf '\\0%s\\0' "$f"; tr -d '\\0' <"$f" || exit; fi`,
        "done",
      ]);
      return await readResults({ bytes, folder, report });
    } catch (error) {
      if (error instanceof OutputLimitError) return unread(`are larger than ${MAX_REPORT_BYTES / MB} MB`);
      if (error instanceof CommandError) return unread("were removed or made unreadable");
      throw error;
    }
  }

  #script(lines: string[]): Promise<Buffer> {
    const input = ["shopt -s nullglob globstar extglob", ...lines].join("\n");
    const options = { input, cwd: "/", maxBytes: MAX_REPORT_BYTES, timeoutMs: COLLECT_TIMEOUT_MS };
    return this.#sandbox.capture(`cd ${shellQuote(this.#sandbox.cwd)}; eval "$(cat)"`, options);
  }
}

/** They reach Python where a script replaces PYTHONPATH. */
const PATH_FILES = `${HOME}/.{venv,local}/lib/python3.*/site-packages/pullwright.pth`;

export function probeText(name: string): string {
  return readFileSync(new URL(name, PROBES), "utf8");
}

function probes(folder: string): string[] {
  const copy = (name: string, to = name): string => write(`${folder}/${to}`, probeText(name));
  // Closed by hand, since an open file is an error under -W error.
  const load = `exec((lambda file: (file.read(), file.close())[0])(open("${folder}/python/probe.py", "rb")), {"__name__": "pullwright", "FOLDER": "${folder}"})`;
  const pathFile = `import os; "${folder}" in os.environ.get("PATH", "") and ${load}\n`;
  return [
    copy("node.cjs"),
    copy("wrap.cjs"),
    copy("shim.sh"),
    copy("sitecustomize.py", "python/sitecustomize.py"),
    copy("probe.py", "python/probe.py"),
    write(`${folder}/vitest.mjs`, 'export default globalThis[Symbol.for("pullwright.vitest")] ?? class {};'),
    `ln -s ${GUEST_NODE} ${folder}/guest-node; chmod +x ${folder}/shim.sh`,
    `for name in node go cargo; do ! type -P $name >/dev/null || ln -s ../shim.sh ${folder}/bin/$name; done`,
    `sites=(); for name in $(compgen -c python3.); do [[ $name != python3.+([0-9]) ]] || sites+=(${HOME}/.local/lib/$name/site-packages); done`,
    `mkdir -p ${folder} "\${sites[@]}"`,
    `for site in ${posix.dirname(PATH_FILES)}; do ${write('"$site"/pullwright.pth', pathFile)}; done`,
  ];
}

/** Prints the paths of the JUnit XML that Maven and Gradle write unasked, each ended by a NUL. */
function jvmReports(): string {
  const builds = "{,*/,*/*/}{pom.xml,build.gradle,build.gradle.kts,settings.gradle,settings.gradle.kts}";
  const paths = ["*/surefire-reports/TEST-*.xml", "*/failsafe-reports/TEST-*.xml", "*/test-results/*/TEST-*.xml"];
  const find = `find ${WORKSPACE} \\( -name .git -o -name node_modules \\) -prune -o \\( ${paths.map((path) => `-path '${path}'`).join(" -o ")} \\) -print0`;
  return `for f in ${builds}; do if [ -f "$f" ]; then ${find} 2>/dev/null | LC_ALL=C sort -z; break; fi; done`;
}

function write(target: string, content: string): string {
  return `printf %s ${shellQuote(content)} >${target}`;
}

import { JobFailure } from "../domain/errors.ts";
import type { RefusedHost } from "../domain/sandbox.ts";
import { lastLines, oneLine, printable } from "../domain/text.ts";
import { HOME } from "../sandbox/layout.ts";
import { describeExit, type ExecResult, type Sandbox } from "../sandbox/sandbox.ts";
import { cleanWorkspace, undoCheckout } from "./checkout.ts";
import type { Setup } from "./project.ts";
import type { Source } from "./sources.ts";

const SETUP_TIMEOUT_MS = 30 * 60_000;
const CACHES = [".pullwright", ".toolchains", ".cache", ".npm", ".m2", ".gradle", ".cargo", "go"];
const KEEP_ONLY_CACHES = `find . -mindepth 1 -maxdepth 1 ${CACHES.map((name) => `! -name ${name}`).join(" ")} -exec rm -rf {} +
  rm -rf go/bin .cargo/bin .cargo/.crates*`;

/** The lines that are likely to name a failure's cause, the likeliest first. */
const COMPLAINTS = [
  /(?<=^\* What went wrong:\n)(.+\n?){1,4}/m,
  /^\[ERROR\] (?!COMPILATION|.*Some problems were).*(\n(\[ERROR\] (?!->)\S|\t).*){0,2}/m,
  /\bERR_PNPM_\w+[\s\S]{0,120}?failed verification:\n.*/,
  /^(?!\W*WARN).*\b(ERR_PNPM_|No matching distribution|Failed (to build|building wheel)|command not found).*$/m,
  /^.*(error|fatal|exception): +\S.*$/im,
  /^(?!.*(error code|warn)).*\b(error|not found)\b +\S.*$/im,
];

/** Failures that one line of configuration mends. */
const REMEDIES: [RegExp, (found: string) => string][] = [
  [
    /(?:Can not find valid pkg-config name|_config(?: executable)?:? not found|fatal error: \S+\.h: No such file)()/,
    () => "sandbox: { image: <one with the C library that it builds on> }  # with bubblewrap, install that on the host",
  ],
  [
    /(?:Requires-Python|requires a different Python:.* not in ')\s*>=\s*(\d+\.\d+)/,
    (v) => `toolchains: { python: ">=${v}" }`,
  ],
  [
    /(?:Expected version:? "?|requires at least Node\.js )(?:>=|\^|v) ?(\d+(?:\.\d+)*)/,
    (v) => `toolchains: { node: ">=${v}" }`,
  ],
  [/requires rustc (\d+\.\d+)/, (v) => `toolchains: { rust: ">=${v}" }`],
  [/(?:release version|invalid (?:target|source) release:) (\d+)/, (v) => `toolchains: { java: "${v}" }`],
  [
    /(?:\bE401\b|FETCH_401|401 (?:Unauthorized|Client Error)|status code: 401)()/,
    () =>
      "registries: { <name>: { url: <its URL>, tokenEnv: <variable>, repos: [<this one>] } }  # at the config's top",
  ],
  [
    /could not read Username for '(\S+)'/,
    () => "registries: { <name>: { git: [<owner/dependency>], repos: [<this one>] } }  # at the config's top",
  ],
];

export interface SetupRun extends ExecResult {
  command: string;
  /** Its output is a whole sentence of ours, with the cause and the fix. */
  isExplained?: boolean;
}

export function explainedFailure(command: string, output: string): SetupRun {
  return { command, output, isExplained: true, exitCode: 1, signal: null, timedOut: false, ms: 0 };
}

export function remedyFor(output: string): string | undefined {
  return REMEDIES.flatMap(([pattern, line]) => pattern.exec(output)?.slice(1, 2).map(line) ?? [])[0];
}

export async function runSetup(sandbox: Sandbox, command: string, cwd?: string): Promise<SetupRun> {
  return { command, ...(await sandbox.exec(command, { cwd, timeoutMs: SETUP_TIMEOUT_MS, keepBytes: 16_000 })) };
}

export function complaintIn(output: string): string {
  const text = printable(output);
  const line = COMPLAINTS.map((pattern) => pattern.exec(text)?.[0]).find(Boolean) ?? lastLines(text, 1);
  return oneLine(line.replaceAll("[ERROR]", ""), 300).replace(/\.$/, "") || "no output";
}

export function setupFailure(run: SetupRun, refused?: RefusedHost): JobFailure {
  if (run.isExplained) return new JobFailure("setup_failed", run.output);
  const what = `Setup (${oneLine(run.command, 80)}) failed on the base commit, ${describeExit(run)}`;
  const remedy = remedyFor(run.output) ?? refused?.fix;
  const fix = remedy
    ? `This should mend it: ${remedy}`
    : 'Try it in "pullwright check --shell", then mend the repository or set "setup" (--setup).';
  return new JobFailure("setup_failed", `${what}: ${complaintIn(run.output)}. ${fix}`);
}

/** The hosts that setup used, and those of the registry that the package manager says it would use. */
export async function hostsToKeepOpen(sandbox: Sandbox, setup: Setup | undefined): Promise<string[]> {
  const said = setup?.registry ? (await sandbox.exec(setup.registry, { timeoutMs: 30_000 })).output : "";
  const urls = (said.match(/(?<=^|\s)https?:\/\/\S+/g) ?? []).filter((url) => URL.canParse(url));
  return [...new Set([...sandbox.egress.reached, ...urls.map((url) => new URL(url).hostname)])].sort();
}

/** Leaves dependencies and caches only. A kept build would let a commit pass here that fails on a clean machine. */
export async function reduceToDependencies(
  sandbox: Sandbox,
  sources: Source[],
  setup: Setup | undefined,
): Promise<void> {
  await cleanWorkspace(sandbox, setup?.keep ?? []);
  await undoCheckout(sandbox, sources);
  const script = [
    "find /tmp -mindepth 1 -delete",
    "rm -rf /workspace/node_modules/.cache",
    setup?.isCustom ? KEEP_ONLY_CACHES : "",
  ];
  await sandbox.capture(`${script.join("\n")}\ntrue`, { cwd: HOME });
}

import { JobFailure } from "../domain/errors.ts";
import { lastLines, oneLine } from "../domain/text.ts";
import { HOME } from "../sandbox/layout.ts";
import { describeExit, type ExecResult, type Sandbox } from "../sandbox/sandbox.ts";
import { cleanWorkspace, undoCheckout } from "./checkout.ts";
import type { Setup } from "./project.ts";
import type { Source } from "./sources.ts";

const SETUP_TIMEOUT_MS = 30 * 60_000;
const CACHES = [".pullwright", ".cache", ".npm", ".m2", ".gradle", ".cargo", "go"];
const KEEP_ONLY_CACHES = `find . -mindepth 1 -maxdepth 1 ${CACHES.map((name) => `! -name ${name}`).join(" ")} -exec rm -rf {} +
  rm -rf go/bin .cargo/bin .cargo/.crates*`;

/** The lines that are likely to name a failure's cause, the likeliest first. */
const COMPLAINTS = [/^.*(error|fatal): +\S.*$/im, /^(?!.*(error code|warn)).*\b(error|not found)\b +\S.*$/im];

export interface SetupRun extends ExecResult {
  command: string;
}

export async function runSetup(sandbox: Sandbox, command: string): Promise<SetupRun> {
  return { command, ...(await sandbox.exec(command, { timeoutMs: SETUP_TIMEOUT_MS })) };
}

export function complaintIn(output: string): string {
  const line = COMPLAINTS.map((pattern) => pattern.exec(output)?.[0]).find(Boolean) ?? lastLines(output, 1);
  return oneLine(line, 200).replace(/\.$/, "") || "no output";
}

export function setupFailure(run: SetupRun): JobFailure {
  const what = `Setup (${oneLine(run.command, 80)}) failed on the base commit, ${describeExit(run)}`;
  const fix = 'Try it in "pullwright check --shell", then mend the repository or set "setup" (--setup)';
  return new JobFailure("setup_failed", `${what}: ${complaintIn(run.output)}. ${fix}.`);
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

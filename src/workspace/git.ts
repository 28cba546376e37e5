import { simpleGit } from "simple-git";
import { oneLine } from "../domain/text.ts";

/** What git needs of the operator's environment to reach a remote as the operator's own git would. */
const INHERITED =
  /^(PATH|HOME|USER|TMPDIR|XDG_CONFIG_HOME|SSH_AUTH_SOCK|SSL_CERT_(FILE|DIR)|GIT_SSL_CAINFO|GIT_SSH_COMMAND|(https?|no|all)_proxy)$/i;
const SILENCE_MS = 120_000;

export interface GitCredentials {
  username: string;
  password: string;
}

export interface Remote {
  url: string;
  /** Called for each operation, so that a short-lived token is always fresh. */
  credentials?: () => Promise<GitCredentials | undefined>;
}

export interface GitOptions {
  input?: string | Buffer;
  env?: Record<string, string>;
  /** Set for a command that talks to a remote. */
  remote?: Remote;
  signal?: AbortSignal;
}

export class GitError extends Error {}

/** Runs git on the host. `folder` must be one that no sandbox can write, since git runs what a repository names. */
export async function git(folder: string, args: string[], options: GitOptions = {}): Promise<Buffer> {
  const config = Object.entries({
    "core.hooksPath": "/dev/null",
    "core.protectHFS": "true",
    "gc.autoDetach": "false",
    ...(await authorization(options.remote)),
  });
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    LC_ALL: "C",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh",
    // Settings travel in the environment, which keeps a token out of argument lists and files.
    GIT_CONFIG_COUNT: String(config.length),
    ...Object.fromEntries(config.flatMap(([key], index) => [[`GIT_CONFIG_KEY_${index}`, key]])),
    ...Object.fromEntries(config.flatMap(([, value], index) => [[`GIT_CONFIG_VALUE_${index}`, value]])),
    ...options.env,
  };
  let outputs: Promise<Buffer>[] = [];
  let hasFailed = false;
  const client = simpleGit({
    baseDir: folder,
    abort: options.signal,
    input: () => options.input,
    timeout: options.remote && { block: SILENCE_MS },
    allowEnvironment: Object.keys(env),
    allowConfig: config.map(([key]) => key),
    unsafe: { allowUnsafeConfigEnvCount: true, allowUnsafeSshCommand: true, allowUnsafeConfigPaths: true },
    // By default a failure with nothing on stderr counts as success. Only a git that never exited needs its error.
    errors: (error, { exitCode }) => {
      hasFailed = exitCode !== 0;
      return hasFailed && !(exitCode > 0) ? error : undefined;
    },
  });
  // We read the streams ourselves. simple-git stops 50 ms after the exit, and leaks memory if told to wait for more.
  client.outputHandler((_command, stdout, stderr) => {
    outputs = [stdout, stderr].map(collect);
  });
  const failure = (message: string, cause?: unknown): GitError => {
    options.signal?.throwIfAborted();
    return new GitError(gist(message) || `git ${args[0]} failed`, { cause });
  };
  try {
    await client.env(env).raw(args);
  } catch (cause) {
    throw failure((cause as Error).message, cause);
  }
  const [stdout = Buffer.alloc(0), stderr] = await Promise.all(outputs);
  if (hasFailed) throw failure(`${stdout.subarray(0, 2000)}\n${stderr}`);
  return stdout;
}

function collect(stream: NodeJS.ReadableStream): Promise<Buffer> {
  const chunks: Buffer[] = [];
  stream.on("data", (chunk: Buffer) => chunks.push(chunk));
  // simple-git waits 50 ms after a command that printed nothing.
  stream.once("end", () => stream.emit("data", Buffer.alloc(0)));
  return new Promise((resolve) => stream.once("close", () => resolve(Buffer.concat(chunks))));
}

export async function gitText(folder: string, args: string[], options?: GitOptions): Promise<string> {
  return String(await git(folder, args, options)).trim();
}

async function authorization(remote: Remote | undefined): Promise<Record<string, string>> {
  const credentials = await remote?.credentials?.();
  if (!remote || !credentials) return {};
  const basic = Buffer.from(`${credentials.username}:${credentials.password}`).toString("base64");
  return {
    [`http.${new URL(remote.url).origin}/.extraHeader`]: `Authorization: Basic ${basic}`,
    // git would take the header along to wherever it is sent.
    "http.followRedirects": "false",
    "credential.helper": "",
  };
}

/** git's complaint, without its progress lines and general advice. */
function gist(message: string): string {
  const noise =
    /^(hint:|To |Done|Please make sure|and the repository exists|fatal: Could not read from|error: failed to push)|\d+% \(/;
  const lines = message.split(/[\r\n]+/).filter((line) => !noise.test(line));
  return oneLine(lines.join(" ").replace(/\b(fatal|error): /g, ""), 500).replace(/\.$/, "");
}

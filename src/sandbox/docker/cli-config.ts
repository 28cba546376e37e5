import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type Docker from "dockerode";
import type { Environment } from "../../domain/config.ts";
import { InputError, messageOf } from "../../domain/errors.ts";

/** What the Docker CLI keeps in its `config.json`. */
interface CliConfig {
  currentContext?: string;
  auths?: Record<string, { auth?: string; identitytoken?: string }>;
  credsStore?: string;
  credHelpers?: Record<string, string>;
}

/** The engine that `docker` would use, or else Podman's. Nothing where dockerode's own reading of DOCKER_HOST is right. */
export function engineOptions(env: Environment, exists = existsSync): Docker.DockerOptions | undefined {
  if (env.DOCKER_HOST) return undefined;
  const context = env.DOCKER_CONTEXT || cliConfig(env).currentContext || "default";
  if (context !== "default") return contextOptions(env, context);
  const home = env.HOME ?? homedir();
  const sockets = [
    "/var/run/docker.sock",
    ...[".docker/run", ".docker/desktop", ".colima/default", ".orbstack/run"].map((each) =>
      join(home, each, "docker.sock"),
    ),
    ...(env.XDG_RUNTIME_DIR
      ? ["docker.sock", "podman/podman.sock"].map((each) => `${env.XDG_RUNTIME_DIR}/${each}`)
      : []),
    "/run/podman/podman.sock",
    join(env.TMPDIR ?? tmpdir(), "podman/podman-machine-default-api.sock"),
  ];
  const socketPath = sockets.find((path) => exists(path));
  return socketPath ? { socketPath } : undefined;
}

function contextOptions(env: Environment, name: string): Docker.DockerOptions {
  const id = createHash("sha256").update(name).digest("hex");
  const meta = readJson<{ Endpoints: { docker: { Host: string } } }>(
    join(folderOf(env), "contexts/meta", id, "meta.json"),
  );
  const host = meta.Endpoints?.docker?.Host;
  if (!host) throw new InputError(`The Docker context "${name}" does not exist. See "docker context ls"`);
  if (/^(unix|npipe):/.test(host)) return { socketPath: host.replace(/^\w+:\/\//, "") };
  const { protocol, hostname, port, username } = new URL(host);
  if (protocol === "ssh:")
    return { protocol: "ssh", host: hostname, port: port || 22, username, sshOptions: { agent: env.SSH_AUTH_SOCK } };
  const [ca, cert, key] = ["ca", "cert", "key"]
    .map((file) => join(folderOf(env), "contexts/tls", id, "docker", `${file}.pem`))
    .map((path) => (existsSync(path) ? readFileSync(path) : undefined));
  const isTls = Boolean(ca ?? cert);
  return { protocol: isTls ? "https" : "http", host: hostname, port: port || (isTls ? 2376 : 2375), ca, cert, key };
}

/** What `docker login` stored for an image's registry. `defaultServer` is the engine's for names that have no host. */
export async function credentialsFor(
  env: Environment,
  image: string,
  defaultServer: string,
): Promise<Docker.AuthConfig | undefined> {
  const { auths = {}, credsStore, credHelpers = {} } = cliConfig(env);
  const hostOf = (server: string): string => server.replace(/^\w+:\/\/|\/.*/g, "");
  const named = /^([^/]*[.:][^/]*|localhost)\//.exec(image)?.[1];
  const serveraddress = !named || `index.${named}` === hostOf(defaultServer) ? defaultServer : named;
  const helper = credHelpers[serveraddress] ?? credHelpers[hostOf(serveraddress)] ?? credsStore;
  const stored = helper && (await askHelper(env, helper, serveraddress));
  if (stored) return { serveraddress, ...stored };
  const [, { auth, identitytoken } = {}] =
    Object.entries(auths).find(([server]) => hostOf(server) === hostOf(serveraddress)) ?? [];
  if (identitytoken) return { serveraddress, identitytoken } as Docker.AuthConfig;
  const [username, password] = String(Buffer.from(auth ?? "", "base64")).split(/:(.*)/s);
  return auth ? { serveraddress, username, password } : undefined;
}

async function askHelper(env: Environment, helper: string, server: string): Promise<object | undefined> {
  const asking = promisify(execFile)(`docker-credential-${helper}`, ["get"], { env, timeout: 30_000 });
  asking.child.stdin?.on("error", () => {}).end(server);
  // A helper fails for a registry that it knows nothing of, and a public image needs no credential.
  const answer = await asking.then(({ stdout }) => JSON.parse(stdout)).catch(() => undefined);
  if (!answer?.Secret) return undefined;
  const { Username: username, Secret: secret } = answer;
  return username === "<token>" ? { identitytoken: secret } : { username, password: secret };
}

function folderOf(env: Environment): string {
  return env.DOCKER_CONFIG || join(env.HOME ?? homedir(), ".docker");
}

function cliConfig(env: Environment): CliConfig {
  return readJson(join(folderOf(env), "config.json"));
}

function readJson<Value>(file: string): Partial<Value> {
  try {
    return existsSync(file) ? JSON.parse(readFileSync(file, "utf8").trim() || "{}") : {};
  } catch (cause) {
    // The parser's own message would quote the file, which holds passwords.
    const why = cause instanceof SyntaxError ? "it is not valid JSON" : messageOf(cause);
    throw new InputError(`Could not read ${file}: ${why}`);
  }
}

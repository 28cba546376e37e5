import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";

/** For servers that refuse to run as root. */
export const UNPRIVILEGED = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

export function unprivilegedFolder(folder) {
  mkdirSync(folder, { recursive: true });
  if (UNPRIVILEGED.uid) chownSync(folder, UNPRIVILEGED.uid, UNPRIVILEGED.gid);
  return folder;
}

/** Listens on loopback, and gives the URL. */
export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

export async function close(server) {
  server.closeAllConnections?.();
  await new Promise((resolve) => server.close(resolve));
}

export async function freePort() {
  const server = createServer();
  const { port } = new URL(await listen(server));
  await close(server);
  return Number(port);
}

/** Starts a program and waits until its output matches `ready`. It can be stopped and started again. */
export async function startProgram(program, args, ready, options = {}) {
  const server = {
    child: undefined,
    output: "",
    async start() {
      server.output = "";
      server.child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
      await new Promise((resolve, reject) => {
        const onData = (chunk) => {
          server.output = (server.output + chunk).slice(-100_000);
          if (ready.test(server.output)) resolve();
        };
        server.child.stdout.on("data", onData);
        server.child.stderr.on("data", onData);
        server.child
          .once("error", reject)
          .once("close", () => reject(new Error(`${program} ended:\n${server.output}`)));
      });
    },
    async stop(signal = "SIGINT") {
      if (server.child.exitCode !== null || server.child.signalCode !== null) return;
      server.child.kill(signal);
      await once(server.child, "exit");
    },
  };
  await server.start();
  return server;
}

export async function startPostgres(folder, { isDurable = false } = {}) {
  const debian = "/usr/lib/postgresql";
  const bin = (name) => (existsSync(debian) ? join(debian, readdirSync(debian).sort().at(-1), "bin", name) : name);
  const options = { ...UNPRIVILEGED, cwd: unprivilegedFolder(folder), env: { ...process.env, LC_ALL: "C" } };
  execFileSync(bin("initdb"), ["-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"], options);
  const port = await freePort();
  const args = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", "", "-c", "max_connections=300"];
  if (!isDurable) args.push("-F");
  const server = await startProgram(bin("postgres"), args, /ready to accept connections/, options);
  return Object.assign(server, { url: `postgres://test@127.0.0.1:${port}/postgres` });
}

export async function startRedis() {
  const port = await freePort();
  const args = ["--port", String(port), "--bind", "127.0.0.1", "--save", ""];
  return Object.assign(await startProgram("redis-server", args, /Ready to accept/), {
    url: `redis://127.0.0.1:${port}`,
  });
}

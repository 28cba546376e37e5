import { spawn } from "node:child_process";
import { once } from "node:events";
import { BIN } from "./deployment.ts";
import { freePort, startProgram } from "./servers.ts";

/** Starts the built program. `done` gives its exit code and output. */
export function spawnCli(env, args, options = {}) {
  const child = spawn(process.execPath, [BIN, ...args], { env: { ...process.env, ...env }, stdio: "pipe", ...options });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  return { child, output, done: once(child, "close").then(([code]) => ({ code, ...output })) };
}

export function cli(env, ...args) {
  return spawnCli(env, args).done;
}

/** `pullwright serve` as a process of its own. */
export async function startServer(env) {
  const port = await freePort();
  const options = { env: { ...process.env, ...env, PULLWRIGHT_LOG: "info" } };
  const server = await startProgram(process.execPath, [BIN, "serve", "--port", String(port)], /listening at/, options);
  return Object.assign(server, { url: `http://127.0.0.1:${port}` });
}

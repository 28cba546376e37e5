import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const BIN = `${ROOT}dist/cli/main.js`;
/** Whatever is measured runs on this Node, and sees nothing else of our environment. */
export const PATH = `${dirname(process.execPath)}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin`;

/** Runs a program to its end, which must be a good one. */
export async function run([program, ...args], options) {
  const started = performance.now();
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], timeout: 900_000, ...options });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].on("data", (chunk) => {
      output[name] += chunk;
    });
  }
  const [code, signal] = await once(child, "close");
  if (code !== 0)
    throw new Error(`${program} ended with ${signal ?? code}: ${(output.stdout + output.stderr).slice(-1500)}`);
  return { ...output, started, ms: performance.now() - started };
}

export async function inTurn(count, sample) {
  const samples = [];
  while (samples.length < count) samples.push(await sample(samples.length));
  return samples;
}

export function percentile(numbers, share) {
  return numbers.toSorted((a, b) => a - b)[Math.ceil(numbers.length * share) - 1];
}

export const median = (numbers) => percentile(numbers, 0.5);

/** Times a program, after one run that fills the caches. */
export async function medianMs(count, command, options) {
  return median((await inTurn(count + 1, () => run(command, options))).slice(1).map(({ ms }) => ms));
}

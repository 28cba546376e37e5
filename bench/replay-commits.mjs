// Puts real commits through the gate, each as a dry run on its parent, and prints a line for each. It needs no model.
// Usage: node bench/replay-commits.mjs <repository> <last commit> <count> [job fields as JSON]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { startForCommand } from "../dist/cli/service.js";
import { Client } from "../dist/client/client.js";

const [source, last, count, fields = "{}"] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), "replay-"));
const repo = join(folder, "repo.git");
const git = (...args) => execFileSync("git", ["-C", repo, ...args], { maxBuffer: 1 << 28 });
const lines = (...args) =>
  String(git(...args))
    .trim()
    .split("\n");

/** The patch travels in the job's own steps, each of which holds a command of limited length. */
function stepsFor(commit) {
  const patch = gzipSync(git("diff", "--binary", `${commit}^`, commit)).toString("base64");
  const steps = patch.match(/.{1,19000}/g).map((part) => ({ run: `printf %s ${part} >> /tmp/patch` }));
  return [...steps, { run: "base64 -d /tmp/patch | gunzip | git apply --allow-empty --whitespace=nowarn" }];
}

execFileSync("git", ["clone", "-q", "--bare", source, repo]);
process.env.PULLWRIGHT_HOME = join(folder, "home");
const service = await startForCommand();
const client = new Client(service);
try {
  for (const commit of lines("rev-list", "--first-parent", "--reverse", `--max-count=${count}`, last)) {
    git("branch", "-f", "replay", `${commit}^`);
    const [task] = lines("log", "-1", "--format=%s", commit);
    const job = { repo, task, base: "replay", steps: stepsFor(commit), dryRun: true, ...JSON.parse(fields) };
    const { id } = await client.submit(job);
    for await (const _event of client.follow(id));
    const { gate, reason } = await client.job(id);
    const why = gate
      ? gate.findings.map(({ kind, message }) => `\n    ${kind}: ${message}`).join("")
      : `\n    ${reason}`;
    console.log(`${commit.slice(0, 10)} ${gate?.verdict ?? "error"} ${task}${why}`);
  }
} finally {
  await service.stop();
  rmSync(folder, { recursive: true, force: true });
}

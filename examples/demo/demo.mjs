// Runs the real pipeline twice on a copy of ./sample. Only the model is scripted.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startScriptedModel } from "./scripted-model.mjs";

const PULLWRIGHT = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const TASK = "Fix the off-by-one in pagination.";

const folder = mkdtempSync(join(tmpdir(), "pullwright-demo-"));
const repo = join(folder, "sample");
const model = await startScriptedModel();
const env = {
  ...process.env,
  PULLWRIGHT_HOME: join(folder, "home"),
  PULLWRIGHT_CONFIG: join(folder, "config.yaml"),
  PULLWRIGHT_URL: "",
  // Bubblewrap has no image to build first.
  PULLWRIGHT_SANDBOX: process.env.PULLWRIGHT_SANDBOX ?? (hasBubblewrap() ? "bubblewrap" : "docker"),
};

function hasBubblewrap() {
  try {
    execFileSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"], { stdio: "ignore" });
    return true;
  } catch {
    return false;
  }
}

function git(...args) {
  const settings = ["user.name=Demo", "user.email=demo@localhost", "commit.gpgSign=false", "core.hooksPath=/dev/null"];
  return execFileSync("git", [...settings.flatMap((setting) => ["-c", setting]), ...args], {
    cwd: repo,
    encoding: "utf8",
  });
}

/** Gives the branches that the job pushed. */
async function runJob(title, script, expectedOutcome) {
  console.log(`\n=== ${title}\n\n$ pullwright run ./sample "${TASK}" --model scripted/${script}`);
  const child = spawn(process.execPath, [PULLWRIGHT, "run", repo, TASK, "--model", `scripted/${script}`], {
    env,
    stdio: "inherit",
  });
  await once(child, "exit");
  const [job] = JSON.parse(execFileSync(process.execPath, [PULLWRIGHT, "jobs", "list", "--json"], { env })).items;
  if (job?.outcome !== expectedOutcome) throw new Error(`the job did not end as ${expectedOutcome}`);
  return git("branch", "--list", "--format=%(refname:short)", "pullwright/*").trim();
}

// The job cancels itself on Ctrl-C, and this process stays to clean up.
process.on("SIGINT", () => {});
try {
  cpSync(new URL("sample", import.meta.url), repo, { recursive: true });
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git("commit", "--quiet", "--message=Add pagination");
  const models = Object.fromEntries(model.models.map((name) => [name, { price: { input: 0, output: 0 } }]));
  const providers = { scripted: { protocol: "openai-completions", baseUrl: model.url, models } };
  // No snapshot is kept, so the demo leaves none in a Docker engine.
  const config = { providers, defaults: { gate: { repairRounds: 1 } }, sandbox: { snapshotsMb: 0 } };
  writeFileSync(env.PULLWRIGHT_CONFIG, JSON.stringify(config));

  console.log("The model in this demo is SCRIPTED: it plays back fixed replies. The sandbox, gate and push are real.");
  if (await runJob('1. The agent says "Done", but its fix is wrong', "false-done", "gate_failed"))
    throw new Error("a branch was pushed");
  console.log("\nNothing was pushed.");
  const branch = await runJob("2. The agent fixes the bug", "real-fix", "branch_pushed");
  console.log(`\n$ git show ${branch}\n${git("show", "--no-color", branch)}`);
  console.log("On GitHub that branch would now have a pull request.");
} catch (error) {
  console.error(`\nThe demo stopped: ${error.message}.`);
  process.exitCode = 1;
} finally {
  model.server.close();
  rmSync(folder, { recursive: true, force: true });
}

import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { processesWith } from "../sandbox/contract.ts";
import { makeRepo } from "../support/app.ts";
import { cli, spawnCli, startServer } from "../support/cli.ts";
import { prepareDeployment } from "../support/deployment.ts";
import { FIX } from "../support/repos.ts";
import { bash, say } from "../support/scripted-model.ts";

let deployment;
let env;
beforeAll(async () => {
  deployment = await prepareDeployment({ storage: "embedded", env: { PULLWRIGHT_TOKEN: "" } });
  env = deployment.env;
});
afterAll(() => deployment.stop());

const modelOf = (...steps) => deployment.model.script(steps).model;

describe("with no server", () => {
  test("no timer keeps a command alive once its work is done", async () => {
    const preload = fileURLToPath(new URL("idle-timers.cjs", import.meta.url));
    const { code, stderr } = await cli({ ...env, NODE_OPTIONS: `--require "${preload}"` }, "jobs", "list");
    expect([code, stderr]).toEqual([0, ""]);
  });

  test("two runs share one home, ignore the shell's DATABASE_URL, and Ctrl-C ends only its own job", async () => {
    const marker = `7${Date.now()}`;
    const shell = { ...env, DATABASE_URL: "postgres://not-for-us" };
    const owner = spawnCli(shell, ["run", makeRepo(), "Wait.", "--json", "--model", modelOf(bash(`sleep ${marker}`))]);
    await expect.poll(() => processesWith(marker).length).toBeGreaterThan(0);
    const afterInterrupt = async () => {
      owner.child.kill("SIGINT");
      await expect.poll(() => owner.output.stdout).toContain("cancelled");
      return bash(FIX);
    };
    const guest = await spawnCli(shell, ["run", ".", "Fix.", "--model", modelOf(afterInterrupt, say("Done"))], {
      cwd: makeRepo(),
    }).done;
    expect(guest).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/agent +\$ sed -i.*succeeded: branch_pushed/s),
      stderr: "",
    });
    expect(guest.stdout).not.toContain("\u001b");
    const { code, stdout } = await owner.done;
    expect([code, JSON.parse(stdout).outcome, processesWith(marker)]).toEqual([1, "cancelled", []]);
    expect(statSync(join(deployment.home, "token")).mode & 0o777).toBe(0o600);
  });

  test.each([
    [["run", "acme/api"], "Give a repository and a task"],
    [["run", "/a", "Fix.", "--tset", "x"], "Did you mean --test?"],
    [["run", "/a", "Fix."], "Set one of ANTHROPIC_API_KEY"],
    [["run", "/a", "Fix.", "--base=-x"], "looks like a git option"],
    [["run", "--file", "/absent.yaml"], "Could not read /absent.yaml"],
  ])("%j exits 2 and says why", async (args, message) => {
    const { code, stdout, stderr } = await cli(env, ...args);
    expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
    expect(stderr).not.toMatch(/\n +at /);
  });
});

describe("with a server", () => {
  let server;
  beforeAll(async () => {
    server = await startServer(env);
  });
  afterAll(() => server.stop());

  test("a job from a file fails, is read, and is retried to its end", async () => {
    const file = join(deployment.home, "job.yaml");
    const model = modelOf(bash("printf '\\033]0;title\\007' | tee -a notes"), say("Done"), bash(FIX), say("Done"));
    writeFileSync(
      file,
      `\uFEFFrepo: ${makeRepo()}\r\ntask: From the file.\r\n\r\nmodel: a/b\r\ngate: { repairRounds: 0 }\r\n`,
    );
    const failed = await cli(env, "run", "--file", file, "--model", model, "--json");
    const { id, outcome, task } = JSON.parse(failed.stdout);
    expect([failed.code, outcome, task]).toEqual([1, "gate_failed", "From the file."]);

    const byUrl = {
      ...env,
      PULLWRIGHT_HOME: "/absent",
      PULLWRIGHT_URL: server.url,
      PULLWRIGHT_TOKEN: readFileSync(join(deployment.home, "token"), "utf8"),
    };
    const [shown, listed, logs, diff] = await Promise.all([
      cli(byUrl, "jobs", "show", id, "--json"),
      ...[["list"], ["logs", id], ["diff", id]].map((args) => cli(env, "jobs", ...args)),
    ]);
    expect(shown.stdout).toBe(failed.stdout);
    expect(listed.stdout).toMatch(new RegExp(`${id} +gate_failed`));
    expect(logs.stdout).toContain("2 + 3 is not 5");
    expect(logs.stdout).not.toContain("\u001b");
    expect(diff.stdout).toContain("+++ b/notes");

    writeFileSync(file, "gate: { repairRounds: 1 }\napproval: always\n");
    expect((await cli(env, "jobs", "retry", id, "--file", file)).code).toBe(3);
    expect(await cli(env, "jobs", "cancel", id)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("cancelled"),
    });
  });

  test("a second server on the same home is refused", async () => {
    expect(await cli(env, "serve", "--port", "0")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(server.url),
    });
  });
});

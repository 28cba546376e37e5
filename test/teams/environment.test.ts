import Docker from "dockerode";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { pullRequestBody } from "../../src/forge/pull-request-body.ts";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { cli, spawnCli } from "../support/cli.ts";
import { HAS_DOCKER, prepareDeployment, TEST_IMAGE } from "../support/deployment.ts";
import { BUGGY, FIX, SOUND } from "../support/repos.ts";
import { bash, say } from "../support/scripted-model.ts";
import { startNodeReleases } from "./registry.ts";

const releases = await startNodeReleases();
const [PINNED, TAMPERED, UNMET] = ["19.1.2", "19.1.3", "4"].map((pin) => makeRepo({ ...SOUND, ".nvmrc": pin }));
const MOVED = makeRepo({ ...BUGGY, ".nvmrc": process.versions.node });
let app;
beforeAll(async () => {
  // Keeps the installer of toolchains from asking any host but our own.
  const env = { PIP_NO_INDEX: 1, npm_config_offline: true, NODEJS_ORG_MIRROR: releases.url };
  app = await startApp({
    config: { defaults: { env }, registries: { node: { url: releases.url, repos: [PINNED, TAMPERED, UNMET, MOVED] } } },
  });
});
afterAll(() => Promise.all([app.stop(), releases.stop()]));

/** Counts the requests to it, and so shows whether it is fresh. */
const COUNTER =
  "let n = 0; require('http').createServer((q, r) => r.end(q.url === '/up' ? '' : process.env.WORD + ++n)).listen(7001)";
const COUNT = "curl -s 127.0.0.1:7001";
const counter = { port: 7001, env: { WORD: "visit" }, ready: `${COUNT}/up` };
const shell = (env, args, input) => {
  const { child, done } = spawnCli(env, ["check", "--shell", ...args]);
  child.stdin.end(input);
  return done;
};

describe.concurrent("services", () => {
  test.for(["workspace-write", "read-only"])(
    "are fresh for the agent, the baseline and the gate in %s",
    async (mode) => {
      const job = await app.run([bash(`${COUNT}; ${COUNT}; ${FIX}`), say("Done")], {
        services: { counter: { ...counter, run: `node -e "${COUNTER}"` } },
        test: `[ $(${COUNT}) = visit1 ] && git cat-file -e $PULLWRIGHT_BASE_COMMIT`,
        sandbox: { mode },
      });
      expect(resultsOf(job)[0]).toContain("visit1visit2");
      expect(job.gate.checks).toMatchObject([{ passed: true }]);
      expect(job.events.find(({ type }) => type === "gate.baseline").data.checks).toMatchObject([{ passed: true }]);
    },
  );

  test.for([
    [{ run: "echo no such table; exit 3" }, 'The service "db" ended before it was ready. It said: no such table.'],
    [{ run: "sleep 99", timeoutSeconds: 0.1 }, "did not listen on port 5432"],
    [{ image: "postgres:17" }, "needs Docker"],
  ])("that cannot start end the job before any token: %j", async ([service, reason]) => {
    const job = await app.run([say("Done")], { services: { db: { port: 5432, ...service } } });
    expect([job.outcome, job.reason, job.requests]).toEqual(["setup_failed", expect.stringContaining(reason), []]);
  });

  test.skipIf(!HAS_DOCKER || !TEST_IMAGE)(
    "from an image share the loopback alone, and go with the sandbox",
    async ({ onTestFinished }) => {
      const docker = new Docker();
      const image = `pullwright-test-counter:${process.pid}`;
      const draft = await docker.createContainer({
        Image: TEST_IMAGE,
        Cmd: ["node", "-e", COUNTER],
        NetworkDisabled: false,
      });
      await draft.commit({ repo: image.split(":")[0], tag: String(process.pid) }).finally(() => draft.remove());
      const deployment = await prepareDeployment({ sandbox: "docker", storage: "postgres" });
      onTestFinished(() => deployment.stop().finally(() => docker.getImage(image).remove()));
      const services = { counter: { ...counter, image, ready: `${counter.ready} && [ ! -e /workspace ]` } };
      const repo = makeRepo({ ".pullwright.yaml": JSON.stringify({ services, test: `[ $(${COUNT}) = visit1 ]` }) });
      const { code, stdout } = await cli(deployment.env, "check", repo);
      expect([code, stdout]).toEqual([0, expect.stringContaining("1 of 1 ready")]);
      const left = await docker.listContainers({
        all: true,
        filters: { label: ["pullwright.service=counter"], ancestor: [image] },
      });
      expect(left).toEqual([]);
    },
  );
});

describe.concurrent("a pin", () => {
  const version = process.versions.node;

  test("that is met is in the receipt, beside one of a tool that is absent", async () => {
    const repo = makeRepo({ "app/a": "", ".nvmrc": `\uFEFFv${version}\r\n`, ".tool-versions": "absent-tool 1.9.0\n" });
    const job = await app.run([bash("touch b"), say("Done")], { repo, directory: "app", test: "ls a" });
    expect([job.outcome, job.toolchains]).toEqual([
      "branch_pushed",
      [
        { name: "node", version, pin: `${version} (.nvmrc)` },
        { name: "absent-tool", version: null, pin: "1.9.0 (.tool-versions)" },
      ],
    ]);
    expect(pullRequestBody(job)).toContain("absent-tool 1.9.0 (.tool-versions) NOT applied");
  });

  test("that cannot be met ends the job, unless the job chooses another", async () => {
    const repo = UNMET;
    const job = await app.run([say("Done")], { repo });
    expect([job.outcome, job.requests]).toEqual(["setup_failed", []]);
    expect(job.reason).toContain(`needs node 4 (.nvmrc), the sandbox has ${version}`);
    expect((await app.run([say("Done")], { repo, toolchains: { node: ">=20" } })).outcome).toBe("no_changes");
  });

  test("of Node is installed from the project's own releases, if the checksum fits", async () => {
    const { stdout } = await cli(app.env, "check", PINNED, TAMPERED, "--test", "[ $(node -v) = v19.1.2 ]", "--json");
    expect(JSON.parse(stdout).items).toMatchObject([
      { ready: true, toolchains: [{ name: "node", version: "19.1.2" }] },
      { ready: false, cause: expect.stringContaining("has the wrong checksum") },
    ]);
  });

  test("of any other tool ends the job if the sandbox has another version, unless it is ignored", async () => {
    const repo = makeRepo({ ...SOUND, ".tool-versions": "curl 1.2.3\n" });
    const job = await app.run([say("Done")], { repo });
    expect([job.outcome, job.reason]).toEqual(["setup_failed", expect.stringContaining("{ ignore: [curl] }")]);
    expect(await app.run([say("Done")], { repo, toolchains: { ignore: ["curl"] } })).toMatchObject({
      outcome: "no_changes",
      toolchains: [{ name: "curl", version: null }],
    });
  });

  test("that the change moves is resolved again, and never verified on the old version", async () => {
    const repo = MOVED;
    const job = await app.run([bash(`${FIX}; echo 4 > .nvmrc`), say("Done")], { repo, gate: { repairRounds: 0 } });
    expect(job.outcome).toBe("gate_failed");
    expect(job.gate.checks[0].output).toContain("needs node 4 (.nvmrc)");
  });
});

describe.concurrent("a slow suite", () => {
  test("has its own time, apart from the agent's, and the agent is told of a faster one", async () => {
    const settings = { limits: { minutes: 0.1 }, test: "sleep 6.1", agent: { test: "make quick" } };
    const job = await app.run([say("Done")], settings);
    expect(job).toMatchObject({ outcome: "no_changes", gate: { passed: true } });
    expect(JSON.stringify(job.requests[0].body)).toContain("`make quick`");
  });

  test("is cut off at its own limit, or else at the gate's", async () => {
    const checks = [{ name: "patient", run: "sleep 0.7", timeoutMinutes: 1 }];
    const gate = { timeoutMinutes: 0.005, repairRounds: 0, checks };
    const job = await app.run([bash(FIX), say("Done")], { test: "sleep 99", gate });
    expect(job.outcome).toBe("gate_failed");
    expect(job.gate.checks).toMatchObject([{ timedOut: true }, { name: "patient", passed: true }]);
  });
});

describe("check", () => {
  test("that is interrupted says where it was", async () => {
    const { child, done } = spawnCli(app.env, ["check", makeRepo(SOUND), "--test", "sleep 99"]);
    child.stderr.on("data", (text) => String(text).includes("Running") && child.kill("SIGTERM"));
    expect(await done).toMatchObject({ code: 1, stdout: expect.stringContaining('after "Running sleep 99"') });
  });

  test("says what is ready and what would fix the rest, and leaves the snapshot warm", async () => {
    const needsDatabase = { ".pullwright.yaml": "test: curl -sS 127.0.0.1:5432" };
    const repos = [SOUND, BUGGY, { "README.md": "" }, needsDatabase].map((files) => makeRepo(files));
    const { code, stdout } = await cli(app.env, "check", ...repos, "/no/such/repo");
    expect(code).toBe(1);
    expect(stdout).toMatch(new RegExp(`${repos[0]} +ready`));
    for (const part of [
      "2 + 3 is not 5",
      "fix: test: <the command",
      "fix: services: { postgres:",
      "Could not read /no/such",
      "1 of 5 ready",
    ])
      expect(stdout).toContain(part);
    const job = await app.run([say("Done")], { repo: repos[0] });
    expect(job.events.find(({ type }) => type === "setup.finished").data.cached).toBe(true);
  });

  test("--shell opens the sandbox, also when setup fails", async () => {
    const [sound, broken] = await Promise.all([
      shell(app.env, [makeRepo(SOUND), "--setup", "touch made"], "ls made; whoami; exit 7"),
      shell(app.env, [makeRepo(SOUND), "--setup", "false"], "ls sum.sh"),
    ]);
    expect(sound).toMatchObject({ code: 7, stdout: "made\nagent\n" });
    expect(broken).toMatchObject({ code: 0, stdout: "sum.sh\n", stderr: expect.stringContaining("before setup") });
  });
});

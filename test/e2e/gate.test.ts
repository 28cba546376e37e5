import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Receipt } from "../../src/domain/receipt.ts";
import { pullRequestBody } from "../../src/forge/pull-request-body.ts";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { cli } from "../support/cli.ts";
import { BUGGY, branchesOf, commit, FIX, git, SOUND } from "../support/repos.ts";
import { bash, call, MODEL_KEY, refuse, say, stall } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";

/** Prints TAP, which gives per-test results at the price of a shell script. */
const TAP = {
  "sum.sh": BUGGY["sum.sh"],
  "tests/run.sh": `for file in tests/*.t; do n=$((n + 1)); name=$(basename $file .t)
  if sh $file; then echo "ok $n - $name"; else echo "not ok $n - $name"; code=1; fi; done; echo "1..$n"; exit $code\n`,
  "tests/adds.t": '[ "$(sh sum.sh 2 3)" = 5 ]\n',
  "tests/zero.t": '[ "$(sh sum.sh 7 0)" = 7 ]\n',
  ".pullwright.yaml": "test: false\ngate: { checks: [{ name: unit, run: sh tests/run.sh, report: stdout }] }\n",
};
const kinds = (job) => job.gate.findings.map(({ kind }) => kind);
const count = (job, wanted) => job.events.filter(({ type }) => type === wanted).length;

let app;
let outsideUrl;
let outsideStatus = 200;
const server = createServer((_request, response) => response.writeHead(outsideStatus).end());
const command = (...args) => cli({ ...app.env, PULLWRIGHT_URL: app.url }, ...args);
beforeAll(async () => {
  outsideUrl = await listen(server);
  app = await startApp({ config: { defaults: { sandbox: { allowHosts: [new URL(outsideUrl).host] } } } });
});
afterAll(() => Promise.all([app.stop(), close(server)]));

describe("the verdict", () => {
  const repo = makeRepo(TAP);

  test("is gate_failed when the model changes nothing and the tests fail", async () => {
    const job = await app.run([say("Done")], { repo, gate: { repairRounds: 0 } });
    expect(job).toMatchObject({ outcome: "gate_failed", change: null, gate: { verdict: "red" } });
  });

  test("counts from our own run when the model breaks a test and says that all pass", async () => {
    const job = await app.run([bash("echo 'echo $(($2 + 2))' > sum.sh"), say("All 2 tests pass.")], { repo });
    expect(job).toMatchObject({ outcome: "gate_failed", reason: expect.stringContaining('Newly failing: "zero"') });
    expect(job.gate.checks[0].tests).toMatchObject({ passed: 1, failed: 1, classes: { fixed: 1, newly_failing: 1 } });
    expect([count(job, "gate.repair"), branchesOf(repo)]).toEqual([2, ["main"]]);
    expect(job.events.find(({ type }) => type === "gate.baseline").data.cached).toBe(true);
  });

  test("puts a finding to the agent, and publishes what it then mends", async () => {
    const steps = [bash("rm tests/adds.t"), say("Done"), bash(`git checkout tests; ${FIX}`), say("Add the numbers")];
    const job = await app.run(steps, { repo: makeRepo(TAP) });
    expect(job.requests[2].lastText).toContain('No longer run: "adds"');
    expect(job).toMatchObject({ outcome: "branch_pushed", gate: { verdict: "green" } });
  });

  test("asks only once, then waits; a retry that allows test changes publishes with no model", async () => {
    const repo = makeRepo(TAP);
    const held = await app.run([bash("rm tests/adds.t"), say("Drop the test")], { repo });
    expect(held).toMatchObject({ status: "awaiting_approval", reason: expect.stringContaining('"adds"') });
    expect([held.requests.length, branchesOf(repo)]).toEqual([3, ["main"]]);

    const { code, stdout } = await command("jobs", "retry", held.id, "--allow-test-changes", "--json");
    expect([code, held.requests.length]).toEqual([0, 3]);
    expect(JSON.parse(stdout)).toMatchObject({ outcome: "branch_pushed", change: { commit: held.change.commit } });
  });

  test("waits also when the agent has no step left to answer with, and also in a dry run", async () => {
    const job = await app.run([bash("rm tests/adds.t"), say("Done")], { repo, limits: { steps: 2 }, dryRun: true });
    expect(job.status).toBe("awaiting_approval");
  });

  test("names a pre-existing failure, and a retry that allows it publishes the kept patch with no model", async () => {
    const repo = makeRepo({ ...TAP, "tests/unrelated.t": "false\n" });
    const failed = await app.run([bash(FIX), say("Add")], { repo, gate: { repairRounds: 1, reruns: 0 } });
    expect(failed.reason).toMatch(/Still failing, as on the base: "unrelated".*--allow-preexisting/);
    await app.client.retry(failed.id, { gate: { allowTestChanges: true } });
    expect((await app.settled(failed.id)).outcome).toBe("gate_failed");
    await app.client.retry(failed.id, { gate: { allowPreexistingFailures: true } });
    expect(await app.settled(failed.id)).toMatchObject({
      outcome: "branch_pushed",
      change: { tree: failed.change.tree },
    });
    expect(failed.requests).toHaveLength(3);
  });

  test("needs no model for that retry either when the agent gave up on the old failure", async () => {
    const repo = makeRepo({ ...TAP, "tests/unrelated.t": "false\n" });
    const steps = [bash(FIX), say("Add"), call("give_up", { reason: "It failed before" })];
    const { id, requests } = await app.run(steps, { repo, gate: { reruns: 0 } });
    await app.client.retry(id, { gate: { allowPreexistingFailures: true } });
    expect([(await app.settled(id)).outcome, requests.length]).toEqual(["branch_pushed", 3]);
  });

  test("labels a test that passes every other run as flaky, and publishes", async () => {
    const flaky = "if [ -e /tmp/odd ]; then rm /tmp/odd; else touch /tmp/odd; false; fi\n";
    const job = await app.run([bash(FIX), say("Add")], { repo: makeRepo({ ...TAP, "tests/coin.t": flaky }) });
    expect(job.outcome).toBe("branch_pushed");
    expect(job.gate.checks[0]).toMatchObject({ runs: 2, tests: { notable: [{ name: "coin", class: "flaky" }, {}] } });
  });

  test("is model_error, after one request, when the provider answers 401", async () => {
    const job = await app.run([refuse(401, { message: "key revoked" })], { repo });
    expect([job.outcome, job.requests.length]).toEqual(["model_error", 1]);
    expect(job.reason).toContain("key revoked");
  });

  test("is setup_failed at once if the runner is missing, but not if the file to be written is", async () => {
    const job = await app.run([stall()], { repo, test: "no-such-runner --all" });
    expect(job).toMatchObject({ outcome: "setup_failed", reason: expect.stringContaining("no-such-runner is not") });
    const written = await app.run([bash("cp sum.sh new.sh; chmod +x new.sh"), say("Add it")], {
      ...{ repo: makeRepo(SOUND), test: "./new.sh 2 3 | grep 5" },
    });
    expect(written.outcome).toBe("branch_pushed");
  });

  test("never lets the worker's own secret be pushed or approved", async () => {
    const encoded = Buffer.from(MODEL_KEY).toString("hex").replace(/../g, "\\x$&");
    const job = await app.run([bash(`${FIX}; printf '${encoded}' > key`), say("Add")], { gate: { repairRounds: 0 } });
    expect([job.outcome, kinds(job)]).toEqual(["gate_failed", ["credential"]]);
    await expect(app.client.decide(job.id, "approve")).rejects.toThrow("not waiting for approval");
  });
});

describe("approval", () => {
  const hold = (repo, ...more) => app.run([bash(FIX), say("Add"), ...more], { repo, approval: "always" });

  test("holds no slot, and publishes the stored commit though the base has moved on", async () => {
    const repo = makeRepo();
    const held = await hold(repo);
    const other = await hold(repo);
    expect([held.status, other.status, branchesOf(repo)]).toEqual(["awaiting_approval", "awaiting_approval", ["main"]]);
    commit(repo, { "README.md": "Sum\n" });

    await app.client.decide(held.id, "approve");
    const job = await app.settled(held.id);
    expect(job).toMatchObject({
      outcome: "branch_pushed",
      approval: { by: expect.any(String), at: expect.any(String) },
    });
    expect([git(repo, "rev-parse", job.change.branch), held.requests.length]).toEqual([held.change.commit, 2]);

    await app.client.decide(other.id, "reject");
    const rejected = await app.settled(other.id);
    expect(rejected).toMatchObject({ outcome: "rejected", reason: expect.stringContaining(job.approval.by) });
    expect(branchesOf(repo)).toHaveLength(2);
  });

  test("has commands make their change again when the base has moved into conflict with it", async () => {
    const repo = makeRepo();
    const { id } = await app.run([], { repo, steps: [{ run: FIX }], approval: "always" });
    const moved = commit(repo, { "sum.sh": "echo $(($1 - $2)) # sum\n" });
    await app.client.decide(id, "approve");
    expect(await app.settled(id)).toMatchObject({
      ...{ status: "awaiting_approval", approval: null, usage: { steps: 0 } },
      gate: { base: moved, verdict: "green" },
    });
  });

  test("does not publish into a conflict: the change is redone, verified and held again", async () => {
    const repo = makeRepo();
    const held = await hold(repo, say("Left as it is"), bash("echo 'echo $(($1 + $2)) # sum' > sum.sh"), say("Add"));
    const moved = commit(repo, { "sum.sh": "echo $(($1 - $2)) # sum\n" });
    await app.client.decide(held.id, "approve");
    const again = await app.settled(held.id);
    expect(JSON.stringify(held.requests[2].messages)).toContain("These files conflict: sum.sh");
    expect(held.requests[3].lastText).toContain("Conflict markers are left in sum.sh");
    expect(again).toMatchObject({
      status: "awaiting_approval",
      approval: null,
      gate: { base: moved, verdict: "green" },
    });
    expect(branchesOf(repo)).toEqual(["main"]);

    await app.client.decide(held.id, "approve");
    expect(git(repo, "rev-parse", `${(await app.settled(held.id)).change.branch}^`)).toBe(moved);
  });
});

describe("a hidden check", () => {
  const files = { "veiled.sh": '[ "$(sh sum.sh 40 2)" = 42 ] || { echo veiled output; exit 1; }\n' };
  const gate = {
    checks: [{ name: "extra", run: "sh veiled.sh", hidden: true, files }],
    allowPreexistingFailures: true,
  };
  const look = bash("grep -rIl 'vei[l]ed' /workspace /tmp ~ /proc/[0-9]*/cmdline 2>/dev/null; echo 'expr 5' > sum.sh");

  test("catches a hard-coded answer, and shows nothing of itself to the agent or in the pull request", async () => {
    const job = await app.run([look, say("Done"), bash("echo 'echo $(($1 + $2))' > sum.sh"), say("Add")], { gate });
    expect(job.requests[2].lastText).toContain('The hidden check "extra" failed');
    expect(job.outcome).toBe("branch_pushed");
    expect(resultsOf(job)[0]).not.toContain("/");
    expect(JSON.stringify(job.requests.map(({ body }) => body)) + pullRequestBody(job)).not.toContain("veiled");
  });

  test("cannot come from the repository", async () => {
    const repo = makeRepo({ ...BUGGY, ".pullwright.yaml": JSON.stringify({ gate }) });
    const job = await app.run([say("Done")], { repo });
    expect(job).toMatchObject({
      outcome: "setup_failed",
      reason: expect.stringContaining("put hidden checks in the job"),
    });
  });
});

describe("a review", () => {
  async function reviewed(reply, edit = FIX) {
    const reviewer = app.model.script([reply]);
    const job = await app.run([bash(edit), say("Add")], {
      gate: { review: { model: reviewer.model }, repairRounds: 0 },
    });
    return { ...job, asked: reviewer.requests };
  }

  test("sees the diff, counts in the usage, and can hold a job", async () => {
    const job = await reviewed(say("HOLD: It overflows.", { usage: { output: 1000 } }));
    expect(job).toMatchObject({ status: "awaiting_approval", reason: expect.stringContaining("It overflows") });
    expect(job.asked.map(({ lastText }) => lastText)).toEqual([expect.stringContaining("+echo $(($1 + $2))")]);
    expect(job.usage.outputTokens).toBe(1060);
  });

  test("holds a job if it takes too long", async () => {
    const review = { model: app.model.script([stall()]).model, timeoutMinutes: 0.002 };
    const job = await app.run([bash(FIX), say("Add")], { gate: { review } });
    expect(job.gate.findings).toEqual([{ kind: "unreviewed", message: expect.stringContaining("timeoutMinutes") }]);
  });

  test("holds a job if it fails, and passes only what the gate has passed", async () => {
    expect(kinds(await reviewed(refuse(401, { message: "no" })))).toEqual(["unreviewed"]);
    expect((await reviewed(say("PASS"))).outcome).toBe("branch_pushed");
    expect(await reviewed(say("PASS"), "echo 'echo 4' > sum.sh")).toMatchObject({ outcome: "gate_failed", asked: [] });
  });
});

describe("the receipt", () => {
  test("ties the evidence together, and jobs verify runs it again with no model", async () => {
    const repo = makeRepo(TAP);
    const add = `${FIX}; echo '[ "$(sh sum.sh 9 9)" = 18 ]' > 'tests/<b>|x.t'`;
    const { events, requests, ...job } = await app.run([bash(add), say("Add")], { repo });
    expect(Receipt.strict().parse(job).gate).toMatchObject({
      ...{ verdict: "green", base: job.base.commit, tree: job.change.tree, imageId: job.sandbox.imageId },
      proof: { added: 1, failWithoutChange: 1 },
    });
    const [{ tests }] = await app.client.tests(job.id);
    const lines = tests.map(({ status, id }) => `${status} ${id}\n`).sort();
    expect(job.gate.checks[0].tests.digest).toBe(createHash("sha256").update(lines.join("")).digest("hex"));
    const body = pullRequestBody(job);
    expect(body).toContain("| `unit` | `sh tests/run.sh` | failed | passed | 3 passed (1 fixed, 1 added) |");
    expect(body).toContain("Failing without the change: `<b>\\|x`");

    commit(repo, { ".pullwright.yaml": "test: 'false'\n" });
    const { code, stdout } = await command("jobs", "verify", job.id, "--json");
    expect(JSON.parse(stdout)).toMatchObject({ verification: { of: job.id, holds: true, differences: [] } });
    expect([code, requests.length, branchesOf(repo).length]).toEqual([0, 2, 2]);
  });

  test("is found out by jobs verify when its verdict no longer holds", async () => {
    const outside = { name: "outside", run: `curl -fsS --noproxy '' ${outsideUrl}` };
    const job = await app.run([bash(FIX), say("Add")], { gate: { checks: [outside], reruns: 0 } });
    expect(job.outcome).toBe("branch_pushed");
    outsideStatus = 500;
    const { code, stdout } = await command("jobs", "verify", job.id);
    expect(code).toBe(1);
    expect(stdout).toContain("does not hold. It was green and is now red.");
  });
});

test("a project's first tests are published, though the base's runner found none", async () => {
  const repo = makeRepo({ "sum.js": "module.exports = (a, b) => a + b;\n" });
  const first = `require("node:test")("adds", () => require("assert").equal(require("./sum.js")(2, 3), 5));`;
  const job = await app.run([bash(`echo '${first}' > sum.test.js`), say("Test")], {
    repo,
    test: "node --test sum.test.js",
  });
  expect(job).toMatchObject({ outcome: "branch_pushed", gate: { proof: { added: 1, failWithoutChange: 0 } } });
});

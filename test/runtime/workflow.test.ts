import { afterAll, beforeAll, expect, test } from "vitest";
import { makeRepo, startApp } from "../support/app.ts";
import { FIX, git, SOUND } from "../support/repos.ts";
import { bash, say } from "../support/scripted-model.ts";

let app;
beforeAll(async () => {
  app = await startApp();
});
afterAll(() => app.stop());

const ofType = (job, type) => job.events.filter((event) => event.type === type).map(({ data }) => data);
const mend = { agent: "Mend what the codemod broke.", when: "gate-failed" };

test("a codemod that passes the gate is published for no tokens, after one run of the gate", async () => {
  const job = await app.run([say("Unused")], { steps: [{ run: FIX }, mend] });
  expect(job).toMatchObject({ outcome: "branch_pushed", usage: { steps: 0, inputTokens: 0, costUsd: 0 }, agent: null });
  expect(job.requests).toEqual([]);
  expect(ofType(job, "step.finished").map(({ status }) => status)).toEqual(["passed", "skipped"]);
  expect(ofType(job, "gate.finished")).toHaveLength(1);
});

test("the agent is called when the gate then fails, and later steps have the earlier output", async () => {
  const repo = makeRepo(SOUND);
  const steps = [
    { run: "sed -i 's/ + / - /' sum.sh; echo rewrote 1 file" },
    mend,
    { run: 'echo "$STEP_1_OUTPUT; $STEP_2_OUTPUT" > NOTES', when: "gate-passed" },
  ];
  const job = await app.run([bash(FIX), say("Mended")], { repo, steps });
  expect(job.outcome).toBe("branch_pushed");
  expect(job.requests[0].lastText).toMatch(/^Fix the sum.*rewrote 1 file.*2 \+ 3 is not 5.*Mend what/s);
  expect(git(repo, "show", `${job.change.commit}:NOTES`)).toBe("rewrote 1 file; Mended");
});

test("a failed command ends the job, and a retry goes on from it with no model at all", async () => {
  const repo = makeRepo();
  const first = { run: "echo once >> RUNS" };
  const { id } = await app.client.submit({
    repo,
    task: "Fix it.",
    steps: [first, { run: "echo no such tool; exit 3" }],
  });
  expect(await app.settled(id)).toMatchObject({
    outcome: "setup_failed",
    reason: expect.stringMatching(/Step 2 .* exit code 3: "no such tool"/),
  });
  await app.client.retry(id, { steps: [first, { run: "false" }, { run: FIX, when: "step-failed" }] });
  const job = await app.settled(id);
  expect(job.outcome).toBe("branch_pushed");
  expect(git(repo, "show", `${job.change.commit}:RUNS`)).toBe("once");
});

test("a verdict that only answered a condition does not publish past a failed step", async () => {
  const { id } = await app.run([], { steps: [{ run: FIX }, { run: "exit 3", when: "gate-passed" }] });
  await app.client.retry(id);
  expect((await app.settled(id)).outcome).toBe("setup_failed");
});

test("a step must be one thing", async () => {
  await expect(app.submit([], { steps: [{ run: "true", agent: "Do it." }] })).rejects.toThrow(/steps.0: needs either/);
});

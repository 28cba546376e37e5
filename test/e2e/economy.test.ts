import { afterAll, beforeAll, expect, test, vi } from "vitest";
// The source, in which a spy can reach the sandbox.
import { startService } from "../../src/cli/service/start.ts";
import { Sandbox } from "../../src/sandbox/sandbox.ts";
import { makeRepo, resultsOf, startApp } from "../support/app.ts";
import { FIX, SOUND } from "../support/repos.ts";
import { bash, say, stall } from "../support/scripted-model.ts";

let app: Awaited<ReturnType<typeof startApp>>;
beforeAll(async () => {
  app = await startApp({}, startService);
});
afterAll(() => app.stop());

test("a long output keeps the failures from its middle, and a huge one is cut shorter", async () => {
  const passing = (count) => `seq -f 'ok %.0f - throws TypeError: bad input' ${count}`;
  const failures = [
    "not ok 7 - adds\n  expected: 5\n  actual: -1",
    "FAILED tests/test_sum.py::test_adds - assert -1 == 5",
    "--- FAIL: TestAdds (0.00s)\n    sum_test.go:9: got -1",
    "src/sum.ts(1,7): error TS2322: Type 'string' is not assignable",
    "thread 'adds' panicked at src/lib.rs:4:5:",
  ];
  const log = (count) => [...failures.map((text) => `${passing(count)}; echo "${text}"`), passing(count)].join("; ");
  const flood = "seq -f 'ERROR request %.0f timed out' 9000; echo 'fatal: the cause'; seq 9000";
  const steps = [log(210), log(9000), flood, "seq 2000"].map((command) => bash(command));
  const job = await app.run([...steps, say("Nothing to do")], { repo: makeRepo(SOUND) });
  const [long, huge, flooded, short] = resultsOf(job);

  for (const line of failures.flatMap((text) => text.split("\n")))
    for (const result of [long, huge]) expect(result).toContain(`: ${line.trim()}\n`);
  expect(long).toContain("\n211: not ok 7 - adds\n");
  expect(huge).not.toMatch(/^\d+: ok /m);
  expect(long.length).toBeGreaterThan(10_000);
  expect(huge.length).toBeLessThan(5000);
  expect(flooded).toContain("9001: fatal: the cause");
  expect(short.split("\n")).toHaveLength(2000);
});

test("a warm job asks the model while its sandbox starts, and ends if that fails", async () => {
  const repo = makeRepo();
  await app.run([bash(FIX), say("Fix the sum")], { repo });
  const start = Sandbox.start;
  let letStart = () => {};
  const asked = () =>
    new Promise<void>((resolve) => {
      letStart = resolve;
    });
  const onceAsked = (step) => () => {
    letStart();
    return step;
  };

  const first = asked();
  vi.spyOn(Sandbox, "start").mockImplementationOnce((...args) => first.then(() => start(...args)));
  const warm = await app.run([onceAsked(bash(FIX)), say("Fix the sum")], { repo });
  expect(warm.outcome).toBe("branch_pushed");

  const second = asked();
  vi.spyOn(Sandbox, "start").mockImplementationOnce(() => second.then(() => Promise.reject(new Error("No room"))));
  const failed = await app.run([onceAsked(stall())], { repo });
  expect(failed).toMatchObject({ outcome: "infra_error", reason: expect.stringContaining("No room") });
});

test("a warm job whose setup has more to do spends nothing until that has passed", async () => {
  const job = { repo: makeRepo(), setup: "true" };
  await app.run([bash(FIX), say("Fix the sum")], job);
  vi.spyOn(Sandbox, "start").mockRejectedValueOnce(new Error("No room"));
  const { outcome, events } = await app.run([stall()], job);
  expect(outcome).toBe("infra_error");
  expect(events.map(({ type }) => type)).not.toContain("model.prompt");
});

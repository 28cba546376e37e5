import { expect, test } from "vitest";
import { runChaos } from "./chaos.ts";

test("a short chaos run keeps every promise", { timeout: 400_000 }, async () => {
  const { problems, injected } = await runChaos({
    seed: 1,
    jobCount: 12,
    repoCount: 4,
    jobsPerFault: 1,
    leaseSeconds: 3,
  });
  expect(problems).toEqual([]);
  expect(Object.keys(injected)).toEqual(expect.arrayContaining(["worker killed", "Redis flushed", "worker frozen"]));
});

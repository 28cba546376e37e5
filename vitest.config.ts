import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** Whole stories and simulations. `npm run test:slow` runs them, which keeps `npm test` to a few minutes. */
export const SLOW = [
  "test/gate/corpus/*.test.ts",
  "test/fleet/{chaos,recovery,state-machine}.test.ts",
  "test/e2e/{follow-ups,recipes,shared-budget,webhooks}.test.ts",
  "test/runtime/{acp-agent,recipes,subagent-crash}.test.ts",
  "test/dashboard/browser.test.ts",
  "test/scheduler/year.test.ts",
];

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: SLOW,
    globalSetup: "test/support/global-setup.ts",
    server: { deps: { external: [/\/dist\//] } },
    reporters: ["default", "./test/support/summary-reporter.ts"],
    // Tests mostly wait for other processes.
    maxWorkers: availableParallelism() + 1,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000 } },
  },
});

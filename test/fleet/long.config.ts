import { defineConfig } from "vitest/config";
import everyday from "../../vitest.config.ts";

/** The runs that are too long for `npm test`. */
export default defineConfig({
  test: {
    ...everyday.test,
    include: ["test/fleet/*.long.ts"],
    testTimeout: 3 * 3600_000,
    disableConsoleIntercept: true,
  },
});

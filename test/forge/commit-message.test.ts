import { expect, test } from "vitest";
import { splitSummary } from "../../src/forge/commit-message.ts";

const TASK = "fix the off-by-one in pagination. It loses the last page.";
const FROM_TASK = "Fix the off-by-one in pagination";

test.each([
  ["Round the page count up\n\nWhy.", "Round the page count up"],
  ["**Commit subject:** fix(api): round the count up.\r\n\r\nWhy.", "fix(api): round the count up"],
  ["Done", FROM_TASK],
  ["All tests pass now\n\nReally.", FROM_TASK],
  ["I have fixed the bug\n\nReally.", FROM_TASK],
  ["Fixed it for you\n\nReally.", FROM_TASK],
  ["", FROM_TASK],
])("the summary %j gives the title %j", (summary, title) => {
  expect(splitSummary(summary, TASK).title).toBe(title);
});

test("a long task is cut where a person would cut it", () => {
  const task = "Update the dependencies of the billing service, and fix whatever breaks in the tests and the linter";
  expect(splitSummary("Done", task).title).toBe("Update the dependencies of the billing service");
});

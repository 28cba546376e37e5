import { expect, test } from "vitest";
import { NO_PROGRESS } from "../../src/domain/progress.ts";
import { Redactor } from "../../src/domain/redactor.ts";
import { Journal } from "../../src/worker/journal.ts";

test("a log takes nothing after the job's ending", async () => {
  const db = { query: async () => ({ rows: [{}] }) };
  const log = new Journal(db, { id: "j1", attempt: 1, progress: NO_PROGRESS }, [], new Redactor());
  void log.append({ type: "job.finished", data: { status: "failed", outcome: "model_error", reason: "Down." } });
  await log.append({ type: "job.note", data: { text: "Late" } });
  expect(log.events.map(({ type }) => type)).toEqual(["job.finished"]);
});

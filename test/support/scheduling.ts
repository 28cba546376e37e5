import { pino } from "pino";
import { Config } from "../../src/domain/config.ts";
import { Redactor } from "../../src/domain/redactor.ts";
import { syncAutomations } from "../../src/queue/automations.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { openPostgres } from "../../src/store/database.ts";
import { migrate } from "../../src/store/migrate.ts";
import { scratchDatabase } from "./scratch.ts";

export const logger = pino({ level: "silent" });

/** A real database with automations in force from `now`, and no worker: the test ends the jobs and holds the clock. */
export async function startScheduling(given, now, listRepositories = async () => []) {
  const config = Config.parse({ forges: { github: {} }, ...given });
  const db = await openPostgres(await scratchDatabase(), { onError() {} });
  await migrate(db);
  await syncAutomations(db, config.automations, new Date(now));
  const queue = { db, config, redactor: new Redactor(), delivery: { async send() {} }, admit() {} };
  const forges = { get: async () => ({ listRepositories }) };
  return {
    db,
    queue,
    scheduler: (changes) => new Scheduler({ queue: { ...queue, ...changes }, forges, logger }),
    async jobs() {
      const { rows } = await db.query("SELECT * FROM pullwright.jobs ORDER BY position");
      return rows.map((job) => ({ ...job, ...job.trigger, repo: job.request.repo, result: job.outcome ?? job.status }));
    },
    endJobs: (status = "succeeded", outcome = "no_changes", reason = "As the test says.") =>
      db.query("UPDATE pullwright.jobs SET status = $1, outcome = $2, reason = $3 WHERE status = 'queued'", [
        status,
        outcome,
        reason,
      ]),
  };
}

import type { Logger } from "pino";
import { FAILURES_TO_PAUSE } from "../domain/automation.ts";
import type { NewNotice, NoticeType } from "../domain/notice.ts";
import type { Status } from "../domain/outcome.ts";
import { DAY_MS } from "../domain/time-zone.ts";
import { pausedByFailures } from "../queue/fire.ts";
import { announce } from "../queue/notices.ts";
import type { JobQueue } from "../queue/queue.ts";
import { transaction } from "../store/database.ts";
import { type RecordedEnding, takeEndings } from "../store/notices.ts";

const BATCH = 500;
/** Skips in a row that are told of: soon, and then seldom. */
const SKIP_STREAKS = [3, 30, 300, 3000];
const TYPES: Partial<Record<Status, NoticeType>> = {
  succeeded: "finished",
  failed: "failed",
  awaiting_approval: "waiting",
};

/** Turns the endings that the database has recorded into notices. */
export async function announceEndings({ db, config }: JobQueue, logger: Logger, now: Date): Promise<void> {
  for (let count = BATCH; count === BATCH;) {
    count = await transaction(db, async (tx) => {
      const endings = await takeEndings(tx, BATCH);
      // Commands that ran with no server leave endings behind, which are no news when a server starts weeks later.
      const fresh = endings.filter(
        ({ time, failures }) => Number(now) - Number(time) < DAY_MS || failures === FAILURES_TO_PAUSE,
      );
      const notices = fresh.flatMap((ending) => noticesOf(ending, config.publicUrl));
      for (const { type, automation, repo } of notices) {
        if (type === "paused") logger.warn({ automation, repo }, "An automation has paused after failures in a row");
      }
      await announce(tx, config, notices, now);
      return endings.length;
    });
  }
}

function noticesOf(ending: RecordedEnding, publicUrl: string | undefined): NewNotice[] {
  const { jobId: id, status, outcome, reason, automation, repo, pullRequest, costUsd, failures, skips } = ending;
  const url = publicUrl ? `${publicUrl}/jobs/${id}` : null;
  const about = {
    time: ending.time.toISOString(),
    automation,
    repo,
    job: { id, status, outcome, url, pullRequest, costUsd },
  };
  const type = TYPES[status];
  const notices: NewNotice[] = type ? [{ ...about, type, reason }] : [];
  if (automation && failures === FAILURES_TO_PAUSE) {
    notices.push({ ...about, type: "paused", reason: pausedByFailures(automation, failures) });
  }
  if (SKIP_STREAKS.includes(skips)) {
    notices.push({ ...about, type: "skipped", reason: `Skipped ${skips} times in a row. ${reason}` });
  }
  return notices;
}

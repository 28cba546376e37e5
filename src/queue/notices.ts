import { randomUUID } from "node:crypto";
import picomatch from "picomatch";
import type { Config } from "../domain/config.ts";
import type { NewNotice, Receiver } from "../domain/notice.ts";
import type { Queryable } from "../store/database.ts";
import { insertNotices } from "../store/notices.ts";

/** Stores each notice once for every receiver that wants it. A scheduler sends them. */
export function announce(db: Queryable, config: Config, notices: NewNotice[], now = new Date()): Promise<void> {
  const blank = { time: now.toISOString(), automation: null, repo: null, job: null };
  const addressed = notices.flatMap((notice) =>
    Object.entries(config.notify)
      .filter(([, receiver]) => wants(receiver, notice))
      .map(([receiver]) => ({ receiver, notice: { id: `msg_${randomUUID()}`, ...blank, ...notice } })),
  );
  return insertNotices(db, addressed, now);
}

function wants({ events, automations }: Receiver, { type, automation }: NewNotice): boolean {
  return events.includes(type) && (!automations || (!!automation && picomatch.isMatch(automation, automations)));
}

import pTimeout from "p-timeout";
import { z } from "zod";
import { DatabaseOutage } from "../store/outage.ts";
import type { JobQueue } from "./queue.ts";

const DEADLINE_MS = 2000;

export const Readiness = z.object({
  status: z.enum(["ok", "degraded"]),
  detail: z.string().optional(),
});
export type Readiness = z.infer<typeof Readiness>;

/** Rejects with a `DatabaseOutage` if no job can be accepted or run. */
export async function readiness({ db, delivery }: JobQueue): Promise<Readiness> {
  const message = new DatabaseOutage(`Postgres is unavailable: no answer in ${DEADLINE_MS / 1000} s`);
  await pTimeout(db.query("SELECT 1"), { milliseconds: DEADLINE_MS, message });
  if (delivery.isUp()) return { status: "ok" };
  return { status: "degraded", detail: "Redis is unavailable. Jobs are accepted, and start when it is back." };
}

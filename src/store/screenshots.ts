import type { Screenshot } from "../domain/check.ts";
import { NotFoundError } from "../domain/errors.ts";
import type { Queryable } from "./database.ts";

/** Needs no fence: a row means nothing until an event, which is fenced, names its id. */
export async function saveScreenshots(db: Queryable, jobId: string, screenshots: Screenshot[]): Promise<void> {
  for (const { id, data } of screenshots) {
    await db.query(
      "INSERT INTO pullwright.screenshots (job_id, id, image) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
      [jobId, id, Buffer.from(data, "base64")],
    );
  }
}

export async function loadScreenshot(db: Queryable, jobId: string, id: string): Promise<Buffer> {
  const { rows } = await db.query<{ image: Uint8Array }>(
    "SELECT image FROM pullwright.screenshots WHERE job_id = $1 AND id = $2",
    [jobId, id],
  );
  if (!rows[0])
    throw new NotFoundError(`Job ${jobId} has no such screenshot. Its receipt lists them as screenshotIds.`);
  return Buffer.from(rows[0].image);
}

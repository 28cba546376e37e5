import { mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Api, ApiServices } from "../context.ts";

export function backupRoutes(api: Api, { queue }: ApiServices): void {
  const schema = { summary: "Everything in the store, as a file for: pullwright store restore" };
  api.get("/v1/backup", { schema, exposeHeadRoute: false }, async (_request, reply) => {
    const { writeBackup } = await import("../../store/backup.ts");
    // By way of a file, or a slow reader would keep the embedded database from everybody else.
    const folder = await mkdtemp(join(tmpdir(), "pullwright-backup-"));
    const file = join(folder, "backup");
    const handle = await writeBackup(queue.db, file)
      .then(() => open(file))
      .finally(() => rm(folder, { recursive: true, force: true }));
    const { size } = await handle.stat();
    return reply.type("application/gzip").header("content-length", size).send(handle.createReadStream());
  });
}

import { open, rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { InputError, messageOf } from "../../domain/errors.ts";
import { plural } from "../../domain/text.ts";
import type { Database } from "../../store/database.ts";
import { withClient } from "../connect.ts";
import { createHome } from "../home.ts";
import { takeOwnership } from "../ownership.ts";

export async function backup(file: string): Promise<void> {
  // Beside its place and moved in, so that a failure leaves the last backup of that name as it was.
  const draft = `${file}.${process.pid}.part`;
  const refuse = (cause: unknown): never => {
    throw new InputError(`Could not write ${file}: ${messageOf(cause)}. Choose another place.`, { cause });
  };
  const handle = await open(draft, "wx", 0o600).catch(refuse);
  try {
    await withClient(async (client) => {
      const { body } = await client.request("GET", "/v1/backup");
      await pipeline(body ?? [], handle.createWriteStream({ flush: true }));
    });
    await rename(draft, file).catch(refuse);
  } finally {
    await handle.close();
    await rm(draft, { force: true });
  }
  process.stdout.write(`Wrote ${file}.\n`);
}

export async function restore(file: string, { to }: { to?: string }): Promise<void> {
  const { restoreBackup } = await import("../../store/backup.ts");
  const fill = (db: Database): Promise<number> => restoreBackup(db, file).finally(() => db.end());
  const jobs = await (to === undefined ? inHome(fill) : inPostgres(to, fill));
  process.stdout.write(`Restored ${plural(jobs, "job")}.\n`);
}

async function inPostgres(url: string, use: (db: Database) => Promise<number>): Promise<number> {
  const { openPostgres } = await import("../../store/database.ts");
  return use(await openPostgres(url, { onError: () => {} }));
}

async function inHome(use: (db: Database) => Promise<number>): Promise<number> {
  const home = createHome();
  const ownership = await takeOwnership(home);
  if (!ownership) throw new InputError(`A server or command is using ${home}. Stop it, then restore.`);
  const { openEmbeddedIn } = await import("../service/storage.ts");
  return openEmbeddedIn(home).then(use).finally(ownership.release);
}

import { readlinkSync } from "node:fs";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { openEmbeddedIn, openStorage } from "../../src/cli/service/storage.ts";
import { prepareDeployment } from "../support/deployment.ts";
import { scratchDatabase, scratchFolder, sql } from "../support/scratch.ts";

const synced = vi.hoisted(() => []);
vi.mock("node:fs", async (original) => {
  const fs = await original();
  const fsyncSync = (descriptor) => {
    synced.push(readlinkSync(`/proc/self/fd/${descriptor}`));
    fs.fsyncSync(descriptor);
  };
  return { ...fs, fsyncSync };
});

function open(databaseUrl) {
  const closers = new AsyncDisposableStack();
  onTestFinished(() => closers.disposeAsync());
  return openStorage(scratchFolder(), { databaseUrl }, pino({ level: "silent" }), closers);
}

test("the embedded database syncs its log to the disk before each commit returns", async () => {
  const { home, stop } = await prepareDeployment({ storage: "embedded" });
  const db = await openEmbeddedIn(home);
  onTestFinished(() => db.end().then(stop));
  await db.query("CREATE TABLE public.numbers (value int)");
  for (const value of [1, 2, 3]) {
    synced.length = 0;
    await db.query("INSERT INTO public.numbers VALUES ($1)", [value]);
    expect(synced).toContainEqual(expect.stringContaining("/pg_wal/"));
  }
});

test("six processes may start at once on an empty database, and one that is older than the database refuses it", async () => {
  const url = await scratchDatabase();
  await Promise.all(Array.from({ length: 6 }, () => open(url)));
  await sql(url, "INSERT INTO pullwright.migrations (name) VALUES ('9999-future.sql')");
  await expect(open(url)).rejects.toThrow(/A newer Pullwright has upgraded this database \(9999-future.sql\)/);
});

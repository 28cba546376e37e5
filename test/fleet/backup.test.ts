import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { restoreBackup } from "../../src/store/backup.ts";
import { openPostgres } from "../../src/store/database.ts";
import { startApp } from "../support/app.ts";
import { cli } from "../support/cli.ts";
import { prepareDeployment } from "../support/deployment.ts";
import { FIX, git } from "../support/repos.ts";
import { scratchDatabase, scratchFolder, sql } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";

const file = join(scratchFolder(), "store.backup");
let held;
beforeAll(async () => {
  const app = await startApp({ storage: "embedded" });
  const steps = [bash(`${FIX}; printf '\\0\\377' > data.bin`), say('Done: "NULL", \\ {é,😀}', { reasoning: "\0" })];
  const { requests, ...job } = await app.run(steps, { approval: "always" });
  held = { ...job, patch: await app.client.patch(job.id) };
  const { code, stderr } = await cli({ ...app.env, PULLWRIGHT_URL: app.url }, "store", "backup", file).finally(
    app.stop,
  );
  expect([code, stderr]).toEqual([0, ""]);
});

test("a backup of a running embedded store moves to Postgres, where a held job is as it was and goes on", async () => {
  const url = await scratchDatabase();
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await cli({}, "store", "restore", file, "--to", url)).toMatchObject({ code: 0, stdout: "Restored 1 job.\n" });
  const app = await startApp({ env: { DATABASE_URL: url } });
  onTestFinished(app.stop);
  expect({ ...(await app.settled(held.id)), patch: await app.client.patch(held.id) }).toEqual(held);

  await app.client.decide(held.id, "approve");
  expect((await app.settled(held.id)).outcome).toBe("branch_pushed");
  expect(git(held.repo, "rev-parse", held.change.branch)).toBe(held.gate.commit);
  const { id } = await app.submit([], { repo: "/no/such/repository" });
  expect((await app.client.jobs()).items.map((job) => job.id)).toEqual([id, held.id]);
  expect(await cli({}, "store", "restore", file, "--to", url)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("store is in use"),
  });
});

test("it is restored into another home folder", async () => {
  const { env, stop } = await prepareDeployment({ storage: "embedded" });
  onTestFinished(stop);
  expect(await cli(env, "store", "restore", file)).toMatchObject({ code: 0, stdout: "Restored 1 job.\n" });
  const { events, patch, ...receipt } = held;
  expect(JSON.parse((await cli(env, "jobs", "show", held.id, "--json")).stdout)).toEqual(receipt);
});

test("a backup that is cut short, or is none, is refused and leaves the database as it was", async () => {
  const url = await scratchDatabase();
  const db = await openPostgres(url, { onError() {} });
  onTestFinished(() => db.end());
  const whole = readFileSync(file);
  const damaged = [
    whole.subarray(0, -200),
    gzipSync(String(gunzipSync(whole)).replace('{"end":true}\n', "")),
    "text",
    gzipSync(""),
  ];
  for (const content of damaged) {
    writeFileSync(`${file}.bad`, content);
    await expect(restoreBackup(db, `${file}.bad`)).rejects.toThrow(/is no whole backup/);
  }
  await expect(restoreBackup(db, `${file}.absent`)).rejects.toThrow(/no such file/);
  expect(await sql(url, "SELECT FROM pg_namespace WHERE nspname = 'pullwright'")).toEqual([]);
});

import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Docker from "dockerode";
import { isBuildStale } from "../../scripts/staleness.mjs";
import { startPostgres } from "./servers.ts";

/** One build, one folder and one Postgres server for the whole run. */
export default async function setUp({ provide }) {
  if (isBuildStale()) execFileSync(process.execPath, ["scripts/build.mjs"], { stdio: "inherit" });
  const root = mkdtempSync(join(tmpdir(), "pw-test-"));
  // Servers that refuse to run as root must reach their folders in it.
  chmodSync(root, 0o755);
  const postgres = await startPostgres(join(root, "postgres"));
  provide("root", root);
  provide("postgresUrl", postgres.url);
  provide("hasDocker", await new Docker({ timeout: 5000 }).ping().then(Boolean, () => false));
  return async () => {
    await postgres.stop();
    execFileSync("sh", ["-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', root]);
  };
}

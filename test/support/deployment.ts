import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import Docker from "dockerode";
import lockfile from "proper-lockfile";
import { inject } from "vitest";
import { mergeLayers } from "../../src/domain/settings.ts";
import { openEmbedded } from "../../src/store/embedded.ts";
import { scratchDatabase, scratchFolder } from "./scratch.ts";
import { MODEL_KEY, startScriptedModel } from "./scripted-model.ts";
import { startRedis } from "./servers.ts";

export const TOKEN = "test-admin-token-0123456789";
export const BIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
export const HAS_DOCKER = inject("hasDocker");
/** With no test image, the engine builds the default one. */
export const TEST_IMAGE = process.env.PULLWRIGHT_TEST_IMAGE;

/**
 * All that a Pullwright process needs around it: a home, a config, a scripted model and, unless `storage` is
 * "embedded", a database. `storage` may also be "postgres", with no Redis, or "redis", the default.
 */
export async function prepareDeployment({ storage = "redis", sandbox = "bubblewrap", config = {}, env = {} } = {}) {
  const home = scratchFolder();
  const model = await startScriptedModel();
  const redis = storage === "redis" ? await startRedis() : undefined;
  if (storage === "embedded") await copyEmptyDatabase(home);
  const base = {
    providers: model.providers,
    sandbox: { baseImage: TEST_IMAGE },
    worker: { concurrency: 8, outageMinutes: 0 },
  };
  const writeConfig = (changes) =>
    writeFileSync(join(home, "config.yaml"), JSON.stringify(mergeLayers(base, changes), null, 2));
  writeConfig(config);
  return {
    home,
    model,
    redis,
    writeConfig,
    env: {
      PULLWRIGHT_HOME: home,
      PULLWRIGHT_CONFIG: "",
      PULLWRIGHT_URL: "",
      PULLWRIGHT_TOKEN: TOKEN,
      PULLWRIGHT_SANDBOX: sandbox,
      PULLWRIGHT_IMAGE: TEST_IMAGE ?? "",
      DATABASE_URL: storage === "embedded" ? "" : await scratchDatabase(),
      REDIS_URL: redis?.url ?? "",
      SCRIPTED_KEY: MODEL_KEY,
      ...Object.fromEntries(
        Object.keys(process.env)
          .filter((name) => /_API_KEY$|^GITHUB_TOKEN$/.test(name))
          .map((name) => [name, ""]),
      ),
      ...env,
    },
    async stop() {
      await Promise.all([model.stop(), redis?.stop(), sandbox === "docker" && removeSnapshotImages(home)]);
    },
  };
}

/** They are in the engine, so removing the home folder does not remove them. */
async function removeSnapshotImages(home) {
  const folder = join(home, "snapshots/docker");
  const records = existsSync(folder) ? readdirSync(folder).filter((name) => !name.includes(".")) : [];
  const ids = records.map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")).id);
  await Promise.all(ids.map((id) => new Docker().getImage(id).remove()));
}

/** Making an embedded database takes seconds, so the run makes one and copies it. */
async function copyEmptyDatabase(home) {
  const template = join(inject("root"), "embedded");
  const release = await lockfile.lock(template, {
    realpath: false,
    stale: 120_000,
    retries: { forever: true, maxTimeout: 1000 },
  });
  if (!existsSync(template)) await (await openEmbedded(template)).end();
  await release();
  mkdirSync(join(home, "store"));
  await promisify(execFile)("cp", ["-a", template, join(home, "store/postgres")]);
}

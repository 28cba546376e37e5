import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { SANDBOX_DEFAULTS, SandboxConfig } from "../../src/domain/sandbox.ts";
import { chooseBackend } from "../../src/sandbox/choose-backend.ts";
import { openPostgres } from "../../src/store/database.ts";
import { migrate } from "../../src/store/migrate.ts";
import { sweepSandboxes } from "../../src/worker/housekeeping.ts";
import { pruneMirrors } from "../../src/workspace/prune-mirrors.ts";
import { Snapshots } from "../../src/workspace/snapshots.ts";
import { driver, makeRepo } from "../support/app.ts";
import { BIN, HAS_DOCKER, prepareDeployment, TEST_IMAGE } from "../support/deployment.ts";
import { commit, FIX } from "../support/repos.ts";
import { scratchDatabase, scratchFolder } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";
import { freePort, startProgram } from "../support/servers.ts";
import { storeBench } from "./store-bench.ts";

const DAY_MS = 24 * 3600_000;

function age(path, days) {
  const time = new Date(Date.now() - days * DAY_MS);
  utimesSync(path, time, time);
}

test.for(["bubblewrap", "docker"])("on %s only a dead worker's sandboxes are removed", async (kind, { skip }) => {
  skip(kind === "docker" && !HAS_DOCKER, "needs Docker");
  const db = await openPostgres(await scratchDatabase(), { onError() {} });
  onTestFinished(() => db.end());
  await migrate(db);
  const bench = storeBench({ db });
  const [taken, slow] = [await bench.submit({ repo: "/a" }), await bench.submit({ repo: "/b" })];
  for (const id of [taken, slow]) await bench.claim(id).then(() => bench.expire(id));
  await bench.claim(taken);

  const backend = await chooseBackend(SandboxConfig.parse({ kind, baseImage: TEST_IMAGE }), scratchFolder());
  const image = await backend.image(kind === "docker" ? TEST_IMAGE : undefined, () => {}, new AbortController().signal);
  const alive = [
    { jobId: taken, attempt: 2 },
    { jobId: slow, attempt: 1 },
    { jobId: `elsewhere${taken}`, attempt: 1 },
  ];
  for (const owner of [{ jobId: taken, attempt: 1 }, ...alive]) {
    const box = await backend.start({ owner, image, mode: "workspace-write", resources: SANDBOX_DEFAULTS }, () => [
      "cat",
    ]);
    onTestFinished(box.destroy);
  }
  // The engine may hold other runs' boxes too.
  const own = async () =>
    (await backend.inventory()).boxes.filter(({ owner }) => owner.jobId.endsWith(taken) || owner.jobId === slow);
  await sweepSandboxes({
    backend: { inventory: async () => ({ boxes: await own() }) },
    db,
    logger: pino({ level: "silent" }),
  });
  expect(new Set((await own()).map(({ owner }) => owner))).toEqual(new Set(alive));
});

test("a snapshot that another worker uses is never evicted, and one with no record goes once it is old", async () => {
  const held = new Map([
    ["orphan", Date.now() - 12 * DAY_MS],
    ["another home's", Date.now() - 2 * DAY_MS],
  ]);
  const backend = {
    kind: "docker",
    hasSnapshot: async (id) => held.has(id),
    removeSnapshot: async (id) => void held.delete(id),
    inventory: async () => ({ snapshots: [...held].map(([id, createdAt]) => ({ id, createdAt })) }),
  };
  const folder = scratchFolder();
  const [one, other] = [new Snapshots(folder, backend, 0), new Snapshots(folder, backend, 0)];
  await one.acquire("key", async () => {
    held.set("used", Date.now());
    return { id: "used", bytes: 1, hosts: [], held: { commits: {}, lfsObjects: [] } };
  });
  await other.prune();
  expect([...held.keys()]).toEqual(["another home's", "used"]);

  // Its user has died.
  for (const name of readdirSync(join(folder, "docker"))) age(join(folder, "docker", name), 2);
  await other.prune();
  expect([[...held.keys()], readdirSync(join(folder, "docker"))]).toEqual([["another home's"], []]);
});

test("unused mirrors and a killed git's files go, and nothing that is in use", async () => {
  const mirrors = scratchFolder();
  const daysOld = {
    kept: {
      "a.git/HEAD": 90,
      "a.git/scratch-live": 0,
      "a.git/refs/bases/live.lock": 0,
      "a.git/objects/pack/pack-1.pack": 90,
      "c.git.new-live": 0,
    },
    gone: {
      "a.git/scratch-dead": 2,
      "a.git/refs/bases/dead.lock": 0.1,
      "a.git/objects/pack/tmp_pack_1": 2,
      "b.git/HEAD": 31,
      "b.git.new-dead": 2,
    },
  };
  const all = { ...daysOld.kept, ...daysOld.gone };
  for (const [path, days] of Object.entries(all)) {
    mkdirSync(dirname(join(mirrors, path)), { recursive: true });
    writeFileSync(join(mirrors, path), "");
    age(join(mirrors, path), days);
  }
  age(join(mirrors, "b.git"), 31);
  await pruneMirrors(mirrors, 30);
  expect(Object.keys(all).filter((path) => existsSync(join(mirrors, path)))).toEqual(Object.keys(daysOld.kept));
});

test("a full disk is named as the cause, and spoils neither the mirror nor the snapshot", async () => {
  const deployment = await prepareDeployment();
  const [home, port] = [scratchFolder(), await freePort()];
  const env = { ...process.env, ...deployment.env, PULLWRIGHT_LOG: "info" };
  Object.assign(env, { PULLWRIGHT_HOME: home, PULLWRIGHT_CONFIG: join(deployment.home, "config.yaml") });
  const smallDisk = ["--dev-bind", "/", "/", "--size", String(64 << 20), "--tmpfs", home, "--die-with-parent"];
  const server = await startProgram(
    "bwrap",
    [...smallDisk, process.execPath, BIN, "serve", "--port", String(port)],
    /worker is ready/,
    { env },
  );
  onTestFinished(() => server.stop("SIGKILL").then(deployment.stop));
  const app = driver(`http://127.0.0.1:${port}`, deployment.model);
  const filler = `/proc/${/"pid":(\d+)/.exec(server.output)[1]}/root${home}/filler`;
  const leaveRoom = (megabytes) => writeFileSync(filler, Buffer.alloc((64 - megabytes) << 20));
  const full = { outcome: "infra_error", reason: expect.stringMatching(/^The disk of worker .* is full/) };

  const repo = makeRepo();
  commit(repo, { large: randomBytes(1200_000) });
  const setup = "mkdir -p node_modules; [ -f node_modules/all ] || head -c 6M /dev/zero > node_modules/all";
  const check = "sh check.sh && [ $(wc -c < node_modules/all) = 6291456 ]";
  leaveRoom(1);
  const { id, ...fetching } = await app.run([bash(FIX), say("Done")], { repo, setup, test: check });
  expect(fetching).toMatchObject({ ...full, base: null });

  leaveRoom(9);
  await app.client.retry(id);
  const installing = await app.settled(id);
  expect(installing).toMatchObject(full);
  expect(installing.events.map(({ type }) => type)).toContain("setup.finished");

  rmSync(filler);
  await app.client.retry(id);
  expect((await app.settled(id)).outcome).toBe("branch_pushed");
});

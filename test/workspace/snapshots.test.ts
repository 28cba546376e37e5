import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { BubblewrapBackend } from "../../src/sandbox/bubblewrap/backend.ts";
import { Snapshots } from "../../src/workspace/snapshots.ts";
import { scratchFolder } from "../support/scratch.ts";

test("builds a key once, and evicts the least recently used that nobody holds", async () => {
  const home = scratchFolder();
  const snapshots = new Snapshots(
    join(home, "snapshots"),
    new BubblewrapBackend(home, { overlay: true, cgroup: false }),
    250,
  );
  const built = [];
  const acquire = (key) =>
    snapshots.acquire(key, async () => {
      built.push(key);
      mkdirSync(join(home, "layers", key), { recursive: true });
      return { id: key, bytes: 100, hosts: [], held: { commits: {}, lfsObjects: [] } };
    });

  const [held, twin] = await Promise.all([acquire("held"), acquire("held")]);
  await twin.release();
  for (const key of ["a", "b", "b"]) {
    // File times are coarse.
    await sleep(15);
    await (await acquire(key)).release();
  }
  expect([built, readdirSync(join(home, "layers"))]).toEqual([
    ["held", "a", "b"],
    ["b", "held"],
  ]);
  await held.release();
});

test("a cancelled job stops waiting for another's setup, and the next in line still gets it", async () => {
  const home = scratchFolder();
  const snapshots = new Snapshots(join(home, "snapshots"), new BubblewrapBackend(home, { overlay: true }), 250);
  mkdirSync(join(home, "layers/slow"), { recursive: true });
  let finish;
  const setup = new Promise((resolve) => {
    finish = () => resolve({ id: "slow", bytes: 1, hosts: [], held: { commits: {}, lfsObjects: [] } });
  });
  const again = () => Promise.reject(new Error("Built twice"));
  const cancel = new AbortController();
  const first = snapshots.acquire("key", () => setup);
  const cancelled = snapshots.acquire("key", again, cancel.signal);
  cancel.abort(new Error("Cancelled"));
  await expect(cancelled).rejects.toThrow("Cancelled");

  const next = snapshots.acquire("key", again);
  finish();
  expect((await next).snapshot).toEqual((await first).snapshot);
});

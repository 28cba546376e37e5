import { createHash } from "node:crypto";
import { createServer, request as forward } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { raw, refuse, stall } from "../support/scripted-model.ts";
import { close, listen } from "../support/servers.ts";

/** A number from 0 to 1 that the seed and the names decide, whatever the order in which things happen. */
export function chance(seed, ...names) {
  return (
    createHash("sha256")
      .update(JSON.stringify([seed, names]))
      .digest()
      .readUInt32BE() /
    2 ** 32
  );
}

export const pick = (list, roll) => list[Math.floor(roll * list.length)];

export const MODEL_FAULTS = {
  "model fails": () => refuse(503, { message: "overloaded" }),
  "model limits": () => refuse(429, { message: "slow down" }, { "retry-after": "1" }),
  "model stalls": stall,
  "model drops": () => raw([{ choices: [{ index: 0, delta: { content: "Half a" } }] }]),
};

export const FORGE_FAULTS = ["forge fails", "forge stalls", "forge drops"];

/** Stands before a forge, for git and the API alike. `faultFor` names what goes wrong with a request, if anything. */
export async function startFaultyProxy(target, faultFor) {
  const server = createServer(async (request, response) => {
    const fault = await faultFor(request);
    if (fault === "forge fails") return response.writeHead(503).end();
    if (fault === "forge stalls") return sleep(3000).then(() => response.destroy());
    const onward = forward(target + request.url, { method: request.method, headers: request.headers }, (answer) => {
      // The work is done, and its answer is lost.
      if (fault === "forge drops") return answer.resume().once("end", () => response.destroy());
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    request.pipe(onward.on("error", () => response.destroy()));
  });
  return { url: await listen(server), stop: () => close(server) };
}

export async function flushRedis({ url }) {
  const redis = new Redis(url);
  await redis.flushall().finally(() => redis.disconnect());
}

/** Each breaks one thing, and resolves when that is running again. */
export function fleetFaults(fleet, leaseSeconds) {
  const restart = async (server, signal, downMs) => {
    await server.stop(signal);
    await sleep(downMs);
    await server.start();
  };
  return {
    "worker killed": (worker) => restart(worker, "SIGKILL", 0),
    "Redis flushed": () => flushRedis(fleet.redis),
    "worker frozen": async (worker) => {
      worker.freeze();
      await sleep((leaseSeconds + 6) * 1000);
      worker.thaw();
    },
    "Redis restarted": () => restart(fleet.redis, "SIGKILL", 1500),
    // With no shutdown, so that it has to recover from its log.
    "Postgres restarted": () => restart(fleet.postgres, "SIGQUIT", 1500),
    "worker stopped": (worker) => restart(worker, "SIGTERM", 0),
  };
}

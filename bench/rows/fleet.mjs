// Jobs a second with one, two and four workers, and what each job and each idle worker asks of Postgres and Redis.
import { readFileSync } from "node:fs";
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import pg from "pg";
import { BUGGY, FIX, initRepo } from "../../test/support/repos.ts";
import { cpuMs, msOf } from "../gauges.mjs";
import { pushed } from "../lab.mjs";
import { inTurn } from "../programs.mjs";
import { TASK } from "../samples.mjs";
import { figure } from "../table.mjs";

const FLEETS = [1, 2, 4];
const SLOTS = 4;
const ROUNDS = 3;
const STEPS = 10;
const THINKING_MS = 500;
const IDLE_MS = 20_000;
/** Postgres may hold back a connection's counts for this long. */
const FLUSH_MS = 10_500;

/** Counters that only rise. */
async function countersOf(lab, { DATABASE_URL, REDIS_URL }, workers) {
  const [db, redis, postgres] = [new pg.Client(DATABASE_URL), new Redis(REDIS_URL), await lab.postgres()];
  await db.connect();
  const { rows } = await db
    .query(`SELECT xact_commit::float AS transactions, txid_snapshot_xmax(txid_current_snapshot())::float AS commits,
        (pg_current_wal_lsn() - '0/0')::float / 1000 AS "KB of WAL", numbackends - 1 AS connections
      FROM pg_stat_database WHERE datname = current_database()`)
    .finally(() => db.end());
  const commands = /total_commands_processed:(\d+)/.exec(await redis.info("stats").finally(() => redis.disconnect()));
  const { pid } = postgres.child;
  const backends = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim().split(" ");
  const sum = (programs, withChildren) => programs.reduce((total, each) => total + cpuMs(each, withChildren), 0);
  return {
    ...rows[0],
    "Redis commands": Number(commands[1]),
    "ms of Postgres CPU": sum([postgres, ...backends.map((pid) => ({ child: { pid } }))], true),
    "ms of the worker's": sum(workers, false),
    "ms in all": cpus().reduce((total, { times }) => total + times.user + times.nice + times.sys, 0),
  };
}

async function runFleet(lab, size, withLoad) {
  const storage = await lab.storage();
  const config = { worker: { concurrency: SLOTS, writersPerRepo: SLOTS * size } };
  const api = await lab.start("api", storage, { config });
  const workers = await inTurn(size, () => lab.start("worker", storage, { config }));
  const repo = await lab.publish(initRepo(lab.scratch(), BUGGY));
  const runJobs = async (count) => {
    const jobs = await inTurn(count, () => api.client.submit({ repo, task: TASK }));
    await Promise.all(jobs.map(({ id }) => pushed(api.client, id)));
  };
  const settled = () => withLoad && sleep(FLUSH_MS).then(() => countersOf(lab, storage, workers));
  const count = ROUNDS * SLOTS * size;
  try {
    // Fills every slot, so that every worker is warm.
    await runJobs(SLOTS * size);
    const before = await settled();
    const perMinute = (count * 60_000) / (await msOf(() => runJobs(count)));
    if (!withLoad) return { perMinute };
    const { connections } = await countersOf(lab, storage, workers);
    const after = await settled();
    const idle = await sleep(IDLE_MS).then(() => countersOf(lab, storage, workers));
    const load = [
      `a job takes ${shareOf(before, after, count)}`,
      `an idle worker, each minute, ${shareOf(after, idle, (size * IDLE_MS) / 60_000)}`,
      `${connections} connections for ${size} workers and the API`,
    ];
    return { perMinute, load };
  } finally {
    await Promise.all([api, ...workers].map((program) => program.stop()));
  }
}

function shareOf({ connections, ...before }, after, parts) {
  return Object.keys(before)
    .map((name) => figure((after[name] - before[name]) / parts, name))
    .join(", ");
}

export const rows = {
  async fleet(lab) {
    (await lab.model()).answerWith(async ({ body }) => {
      const step = body.messages.filter(({ role }) => role === "tool").length + 1;
      await sleep(THINKING_MS);
      if (step < STEPS) return `seq -f 'Line %g of step ${step}, with nothing wrong' 50`;
      return step === STEPS ? FIX : undefined;
    });
    const runs = await inTurn(FLEETS.length, (index) => runFleet(lab, FLEETS[index], index === FLEETS.length - 1));
    const rates = runs.map(({ perMinute }) => perMinute);
    return {
      ours: [`${rates.map((rate) => figure(rate)).join(", ")} jobs a minute`, ...runs.at(-1).load].join("; "),
      isMet: rates.every((rate, index) => index === 0 || rate > rates[index - 1]),
    };
  },
};

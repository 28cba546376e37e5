import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { makeRepo } from "../support/app.ts";
import { prepareFleet } from "../support/fleet.ts";
import { FIX } from "../support/repos.ts";
import { bash, say } from "../support/scripted-model.ts";

const jobCount = Number(process.env.SOAK_JOBS ?? 2000);
const SAMPLES = 20;
const REPORTER = 'process.on("SIGUSR2",()=>{gc();console.log("memory",JSON.stringify(process.memoryUsage()))})';

test(`a worker's memory and open files stay flat over ${jobCount} jobs`, async () => {
  const fleet = await prepareFleet({ config: { worker: { concurrency: 4, leaseSeconds: 120 } } });
  const NODE_OPTIONS = `--expose-gc --import=data:text/javascript,${encodeURIComponent(REPORTER)}`;
  const [api, worker] = await Promise.all([fleet.startApi(), fleet.start("worker", { env: { NODE_OPTIONS } })]);
  const repos = Array.from({ length: 4 }, () => makeRepo());
  const samples = [];
  try {
    for (let jobs = 0; jobs < jobCount;) {
      const goal = jobs + jobCount / SAMPLES;
      const runOn = async (repo) => {
        while (jobs < goal) {
          // Every job has a sandbox, an agent and a commit. The gate's sandboxes cost the most, so one in five has those.
          const test = jobs++ % 5 === 0 ? undefined : false;
          const job = await api.run([bash(FIX), say("Done")], { repo, test, dryRun: true });
          expect(job.outcome, job.reason).toBe("patch_ready");
        }
      };
      await Promise.all(repos.map(runOn));
      samples.push({ jobs, ...(await measure(worker)) });
      console.log(JSON.stringify(samples.at(-1)));
    }
  } finally {
    await fleet.stop();
  }

  // The first quarter is left to the compiler and the allocator.
  const quarter = (index) => samples.slice((index * SAMPLES) / 4, ((index + 1) * SAMPLES) / 4);
  const growthOf = (name) =>
    median(quarter(3).map((each) => each[name])) - median(quarter(1).map((each) => each[name]));
  expect(growthOf("heapMb")).toBeLessThan(3);
  expect(growthOf("residentMb")).toBeLessThan(30);
  expect(growthOf("files")).toBeLessThan(5);
});

async function measure(worker) {
  worker.output = "";
  worker.child.kill("SIGUSR2");
  await worker.said(/memory \{.*\}/);
  const { rss, heapUsed } = JSON.parse(/memory (\{.*\})/.exec(worker.output)[1]);
  const inMb = (bytes) => Math.round(bytes / 2 ** 20 / 0.1) / 10;
  return { residentMb: inMb(rss), heapMb: inMb(heapUsed), files: readdirSync(`/proc/${worker.child.pid}/fd`).length };
}

function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

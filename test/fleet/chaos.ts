import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { prepareFleet } from "../support/fleet.ts";
import { GITHUB_TOKEN, startGitHub } from "../support/github.ts";
import { scratchFolder } from "../support/scratch.ts";
import { bash, say } from "../support/scripted-model.ts";
import { audit } from "./audit.ts";
import { chance, FORGE_FAULTS, fleetFaults, MODEL_FAULTS, pick, startFaultyProxy } from "./faults.ts";

const WORKERS = 3;
const STEPS = 3;
const STUCK_MS = 120_000;
/** It passes only if each step of a job took effect exactly once, whichever workers it went through. */
const PROJECT = {
  "check.sh": 'for file in job-*; do [ ! -f "$file" ] || [ "$(echo $(cat "$file"))" = "one two" ] || exit 1; done\n',
  ".pullwright.yaml": "test: sh check.sh\n",
};

/** Runs jobs on a fleet while it breaks everything in turn, then reports what it broke and each promise not kept. */
export async function runChaos({ seed, jobCount, repoCount, jobsPerFault, leaseSeconds, only, bin, onFault }) {
  const injected = {};
  const count = (fault) => {
    injected[fault] = (injected[fault] ?? 0) + 1;
    return fault;
  };
  const github = await startGitHub(scratchFolder());
  let forgeRequests = 0;
  const proxy = await startFaultyProxy(github.url, () => {
    const number = forgeRequests++;
    if (chance(seed, "forge", number) < 0.04) return count(pick(FORGE_FAULTS, chance(seed, "kind", number)));
  });
  const config = {
    forges: { github: { url: proxy.url, tokenEnv: "FORGE_TOKEN" } },
    providers: { completions: { stallSeconds: leaseSeconds } },
    worker: { concurrency: 2, leaseSeconds, maxCrashes: 100, outageMinutes: 30 },
    defaults: { gate: { repairRounds: 0 }, pullRequest: { maxOpen: 1000 } },
  };
  const fleet = await prepareFleet({ config, env: { FORGE_TOKEN: GITHUB_TOKEN }, bin });
  try {
    const repos = Array.from({ length: repoCount }, (_, index) => `acme/repo-${index}`);
    for (const repo of repos) github.addRepo(repo, PROJECT);
    const [api, ...workers] = await Promise.all([
      fleet.startApi(),
      ...Array.from({ length: WORKERS }, () => fleet.start("worker")),
    ]);
    const jobs = Array.from({ length: jobCount }, (_, number) => scriptJob(fleet.model, seed, number, repos, count));
    const callsSoFar = () => jobs.reduce((sum, job) => sum + job.requests.length, 0);

    let isOver = false;
    const submitting = (async () => {
      for (const [number, job] of jobs.entries()) {
        // Some stay back, so that submissions meet the faults too.
        while (number > callsSoFar() / STEPS + 2 * repoCount && !isOver) await sleep(200);
        const request = { repo: job.repo, task: `Write job-${number}.`, model: job.model };
        job.id = (await patiently(() => api.client.submit(request, `chaos-${number}`))).id;
      }
    })();
    const breaking = (async () => {
      const faults = Object.entries(fleetFaults(fleet, leaseSeconds)).filter(([name]) => only?.includes(name) ?? true);
      for (let turn = 0; !isOver; turn++) {
        while (callsSoFar() < (turn + 1) * jobsPerFault * STEPS && !isOver) await sleep(50);
        if (isOver) return;
        const [name, inject] = faults[turn % faults.length];
        const busy = workers.filter((worker) => worker.sandboxes().length > 0);
        count(name);
        onFault?.(`${name} after ${callsSoFar()} model calls`);
        await inject(pick(busy.length > 0 ? busy : workers, chance(seed, "victim", turn)));
      }
    })();

    await untilIdle(api, jobs, callsSoFar);
    isOver = true;
    await Promise.all([submitting, breaking]);
    return { injected, ...(await audit({ api, workers, github, repos, jobs, leaseSeconds })) };
  } finally {
    await fleet.stop();
    await Promise.all([proxy.stop(), github.stop()]);
  }
}

/** One in ten writes the wrong thing and says that it is done. The answer follows from the history, as a model's does. */
function scriptJob(model, seed, number, repos, count) {
  const job = { repo: repos[number % repos.length], isBad: number % 10 === 7, modelFaults: 0 };
  const steps = [
    bash(`echo one >> job-${number}`),
    bash(`echo ${job.isBad ? "2" : "two"} >> job-${number}`),
    say("Done"),
  ];
  const answer = async ({ messages }) => {
    const roll = (name) => chance(seed, name, number, job.requests.length);
    if (roll("fault") < 0.08) {
      job.modelFaults++;
      return MODEL_FAULTS[count(pick(Object.keys(MODEL_FAULTS), roll("kind")))]();
    }
    // Some answers come before a checkpoint is taken, and some after.
    await sleep(roll("delay") < 0.5 ? 0 : 400);
    return steps[messages.filter(({ role }) => role === "tool").length];
  };
  return Object.assign(job, model.script([answer]));
}

/** Ends when no job is left to run, or when nothing has moved for long. */
async function untilIdle(api, jobs, callsSoFar) {
  for (let state, movedAt = Date.now(); Date.now() - movedAt < STUCK_MS; await sleep(1000)) {
    const isAllIn = jobs.every(({ id }) => id);
    const active = await patiently(async () => {
      const list = async (status) => (await api.client.jobs({ status, limit: 6 })).items.map(({ id }) => id);
      return [...(await list("running")), ...(await list("queued")), ...(await list("running"))];
    });
    if (isAllIn && active.length === 0) return;
    if (state !== `${active} ${callsSoFar()}`) [state, movedAt] = [`${active} ${callsSoFar()}`, Date.now()];
  }
}

/** Tries again on a 503 alone: any other failure of the API is a fault. */
function patiently(request) {
  return pRetry(request, {
    retries: 200,
    minTimeout: 300,
    factor: 1,
    shouldRetry: ({ error }) => error.status === 503,
  });
}

import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { BUGGY, FIX, initRepo } from "../../test/support/repos.ts";
import { startProgram } from "../../test/support/servers.ts";
import { residentMb } from "../gauges.mjs";
import { pushed, TOKEN } from "../lab.mjs";
import { inTurn, median, ROOT } from "../programs.mjs";
import { TASK } from "../samples.mjs";
import { figure } from "../table.mjs";

const JOBS = 50;
const SETTLE_MS = 3000;
const CONNECTIONS = 16;
const SUBMISSIONS_EACH = 300;

async function submissionRate(url, repeats) {
  const pool = new Pool(url, { connections: CONNECTIONS });
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  const submit = async (index) => {
    const job = JSON.stringify({ repo: `http://127.0.0.1/repo-${index}.git`, task: TASK });
    const { statusCode, body } = await pool.request({ method: "POST", path: "/v1/jobs", headers, body: job });
    const text = await body.text();
    if (statusCode !== 202) throw new Error(`A submission was answered with ${statusCode}: ${text}`);
  };
  const rates = await inTurn(repeats + 1, async () => {
    const started = performance.now();
    await Promise.all(Array.from({ length: CONNECTIONS }, () => inTurn(SUBMISSIONS_EACH, submit)));
    return (CONNECTIONS * SUBMISSIONS_EACH * 1000) / (performance.now() - started);
  }).finally(() => pool.close());
  return median(rates.slice(1));
}

async function workerMemory(lab, sandbox) {
  const storage = await lab.storage();
  const config = { worker: { concurrency: JOBS, writersPerRepo: JOBS } };
  const api = await lab.start("api", storage, { config });
  const worker = await lab.start("worker", storage, { config, sandbox });
  await sleep(SETTLE_MS);
  const idle = residentMb(worker);

  // Each job runs a command, then waits for the model until all have.
  const allRunning = Promise.withResolvers();
  let waiting = 0;
  (await lab.model()).answerWith(({ body }) => {
    if (body.messages.at(-1).role !== "tool") return FIX;
    if (++waiting === JOBS) allRunning.resolve(residentMb(worker));
    return allRunning.promise.then(() => undefined);
  });
  const repo = await lab.publish(initRepo(lab.scratch(), BUGGY));
  const jobs = await inTurn(JOBS, () => api.client.submit({ repo, task: TASK }));
  const firstEnding = Promise.race(jobs.map(({ id }) => pushed(api.client, id)));
  const busy = await Promise.race([allRunning.promise, firstEnding]).finally(async () => {
    await Promise.allSettled(jobs.map(({ id }) => api.client.decide(id, "cancel")));
    // A job ends once its sandboxes are gone.
    await Promise.allSettled(jobs.map(({ id }) => pushed(api.client, id)));
    await worker.stop();
    await api.stop();
  });
  return { ours: `${figure(idle, "MB")}; ${figure(busy, "MB")}`, isMet: idle <= 120 && busy <= 300 };
}

export const rows = {
  memory: (lab) => workerMemory(lab, "bubblewrap"),
  "docker-memory": (lab) => workerMemory(lab, "docker"),

  async submissions(lab) {
    const api = await lab.start("api", await lab.storage(), { config: { api: { requestsPerMinute: 1_000_000 } } });
    const ours = await submissionRate(api.url, lab.repeats).finally(() => api.stop());
    const args = [`${ROOT}bench/bare-route.mjs`];
    const route = lab.own(await startProgram(process.execPath, args, /listening at/, { env: await lab.storage() }));
    const bare = await submissionRate(/http\S+/.exec(route.output)[0], lab.repeats).finally(() => route.stop());
    return { ours: figure(ours), peers: `bare ${figure(bare)}`, isMet: ours >= bare / 2 };
  },
};

import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { branchesOf, git } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";

/** Judges a finished run by what the API, the forge, the model and the disks show. Gives each broken promise. */
export async function audit({ api, workers, github, repos, jobs, leaseSeconds }) {
  const problems = [];
  const totals = {
    jobs: jobs.length,
    pullRequests: github.pulls.length,
    interruptions: 0,
    postponements: 0,
    repeatedCalls: 0,
    modelFaults: 0,
  };

  // A killed worker's are swept once its lease is over, and a woken one needs a moment to notice.
  const left = () => workers.flatMap((worker) => worker.sandboxes());
  for (let waits = 0; left().length > 0 && waits < 10 * leaseSeconds; waits++) await sleep(1000);
  problems.push(...left().map((name) => `sandbox left: ${name}`));

  const receipts = await allReceipts(api.client);
  if (receipts.size !== jobs.length) problems.push(`${jobs.length} submissions made ${receipts.size} jobs`);
  for (const job of jobs) {
    const receipt = receipts.get(job.id);
    const demand = (holds, problem) => holds || problems.push(`${problem}: ${job.id}`);
    demand(receipt, "job lost");
    if (!receipt) continue;
    const expected = job.isBad ? "gate_failed" : "pr_opened";
    demand(
      receipt.outcome === expected,
      `job ${receipt.outcome ? `ended as ${receipt.outcome} (${receipt.reason})` : "stuck"}`,
    );
    const pulls = github.pullsOf(job.repo).filter(({ head }) => head.ref === receipt.change?.branch);
    demand(pulls.length === (job.isBad ? 0 : 1), `${pulls.length} pull requests`);

    const events = [];
    for await (const event of api.client.events(job.id)) events.push(event);
    const countOf = (wanted) => events.filter(({ type }) => type === wanted).length;
    demand(
      events.every(({ seq }, index) => seq === index + 1),
      "gap in the log",
    );
    demand(countOf("job.finished") === 1 && events.at(-1)?.type === "job.finished", "the log does not end once");
    demand(
      countOf("model.reply") === receipt.usage.steps && countOf("tool.call") === countOf("tool.result"),
      "the log has two writers",
    );

    // A job that loses its worker may repeat the one call in flight. A postponed one has none.
    const interruptions = countOf("job.started") - countOf("job.postponed") - 1;
    const repeatedCalls = job.requests.length - countOf("model.reply");
    const faults = job.modelFaults + Math.max(0, interruptions);
    const retries = events.flatMap(({ type, data }) => (type === "model.retry" ? data.error : []));
    demand(repeatedCalls <= faults, `${repeatedCalls} model calls repeated for ${faults} faults (${retries})`);
    const counts = {
      interruptions,
      repeatedCalls,
      postponements: countOf("job.postponed"),
      modelFaults: job.modelFaults,
    };
    for (const [name, count] of Object.entries(counts)) totals[name] += count;
  }

  const gates = new Map([...receipts.values()].map(({ change, gate }) => [change?.branch, gate]));
  for (const folder of repos.map(github.folderOf)) {
    for (const branch of branchesOf(folder).filter((name) => name !== "main")) {
      const gate = gates.get(branch);
      const isProved = gate?.passed && gate.commit === git(folder, "rev-parse", branch) && passes(folder, branch);
      if (!isProved) problems.push(`pushed without passing its gate: ${branch}`);
    }
  }
  if (github.pulls.length !== jobs.filter(({ isBad }) => !isBad).length) problems.push("wrong number of pull requests");
  for (const { child, output } of [api, ...workers])
    if (child.exitCode !== null) problems.push(`a process ended: ${output.slice(-2000)}`);
  return { totals, problems };
}

async function allReceipts(client) {
  const receipts = new Map();
  for (let cursor; cursor !== null;) {
    const page = await client.jobs({ limit: 500, cursor });
    for (const receipt of page.items) receipts.set(receipt.id, receipt);
    cursor = page.nextCursor;
  }
  return receipts;
}

function passes(folder, branch) {
  const script = 'git -C "$0" archive "$1" | tar -x && ls job-* && sh check.sh';
  return spawnSync("sh", ["-c", script, folder, branch], { cwd: scratchFolder() }).status === 0;
}

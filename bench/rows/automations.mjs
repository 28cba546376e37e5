// Many automations, and one automation over many repositories, each at a tenth of its size and in full.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { stringify } from "yaml";
import { WEBHOOK_SECRET } from "../../test/support/forge-model.ts";
import { GITHUB_TOKEN, startGitHub } from "../../test/support/github.ts";
import { BUGGY, git, initRepo } from "../../test/support/repos.ts";
import { cpuMs, msOf, peakMb } from "../gauges.mjs";
import { atBothSizes } from "../growth.mjs";
import { TOKEN } from "../lab.mjs";
import { BIN, inTurn, median, PATH, run } from "../programs.mjs";

const AUTOMATIONS = 5000;
const REPOS = 500;
const IDLE_SECONDS = 3;
const ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Tokyo"];

async function until(isDone, everyMs = 10) {
  for (const deadline = Date.now() + 600_000; !(await isDone()); await sleep(everyMs))
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${isDone}`);
}

function command({ url, home }, ...args) {
  const env = { PATH, HOME: home, PULLWRIGHT_URL: url, PULLWRIGHT_TOKEN: TOKEN };
  return run([process.execPath, BIN, "automations", ...args], { env });
}

/** One in five has a glob, and each has a label and a schedule of its own that is months away. */
function manyAutomations(count) {
  const month = ((new Date().getMonth() + 6) % 12) + 1;
  const automationOf = (n) => ({
    repos: [n % 5 === 0 ? `acme/{team-${n},team-${n}-*}` : `acme/team-${n}`],
    task: `Update the dependencies of team ${n}.`,
    on: {
      schedule: { cron: `${n % 60} ${n % 24} ${(n % 28) + 1} ${month} *`, timezone: ZONES[n % 4] },
      label: `deps-${n}`,
    },
    if: "false",
    budget: { monthlyUsd: 20 },
  });
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`deps-${n}`, automationOf(n)]));
}

async function withAutomations(lab, count) {
  const github = lab.own(await startGitHub(lab.scratch()));
  github.addRepo("acme/team-0", BUGGY);
  // The stand-in's own pages are tiny.
  const listing = Array.from({ length: count / 5 }, (_, n) => ({ full_name: `acme/team-${5 * n}` }));
  github.faults.push((request) => request.endsWith("/user/repos") && [200, listing]);
  const forges = { github: { url: github.url, tokenEnv: "FORGE_TOKEN", webhookSecretEnv: "HOOK_SECRET" } };
  const config = { forges, automations: manyAutomations(count) };
  const env = { ...(await lab.storage()), FORGE_TOKEN: GITHUB_TOKEN, HOOK_SECRET: WEBHOOK_SECRET };

  let server;
  const ms = {};
  ms.start = await msOf(async () => (server = await lab.start("serve", env, { config })));
  const get = (path) => server.client.json("GET", `/v1/${path}`);
  const file = join(server.home, "config.yaml");
  const edited = stringify(JSON.parse(readFileSync(file, "utf8").replace("team 1.", "team one.")));
  ms.reload = await msOf(() => {
    writeFileSync(file, edited);
    return until(() => server.output.includes("config was reloaded"));
  });
  ms["API page of 100"] = median(await inTurn(5, () => msOf(() => get("automations"))));
  ms.list = (await command(server, "list")).ms;
  ms.status = (await command(server, "status", "deps-1")).ms;
  const before = cpuMs(server);
  await sleep(IDLE_SECONDS * 1000);
  ms["CPU in an idle second"] = (cpuMs(server) - before) / IDLE_SECONDS;

  github.hookUrl = `${server.url}/v1/webhooks/github`;
  const deliver = async () => {
    const { id } = await github.label("acme/team-0", github.openIssue("acme/team-0", "Old", ""), "deps-0");
    await until(async () => (await get(`deliveries?id=${id}`)).items[0].fate === "started");
  };
  ms["delivery to job"] = median(await inTurn(5, () => msOf(deliver)));
  const mb = peakMb(server);
  await server.stop();
  ms["firing all at once"] = await fireAll(lab, env, config, count);
  return { ms, mb };
}

/** With no worker, from the first job to the last. */
async function fireAll(lab, env, config, count) {
  const scheduler = await lab.start("scheduler", env, { config });
  const db = new pg.Client(env.DATABASE_URL);
  await db.connect();
  try {
    await db.query("UPDATE pullwright.automations SET next_due = now()");
    await until(
      async () => (await db.query("SELECT FROM pullwright.automations WHERE next_due < now() LIMIT 1")).rowCount === 0,
      50,
    );
    const { rows } =
      await db.query(`SELECT count(*)::int, 1000 * extract(epoch FROM now() - min(created_at))::float AS ms
      FROM pullwright.jobs WHERE trigger ->> 'kind' = 'schedule' AND status = 'queued'`);
    if (rows[0].count !== count) throw new Error(`${rows[0].count} of ${count} automations were fired`);
    return rows[0].ms;
  } finally {
    await Promise.all([db.end(), scheduler.stop()]);
  }
}

/** Each job fetches its repository, starts a sandbox, and finds nothing to do. */
async function fanOut(lab, count) {
  const folder = lab.scratch();
  git(folder, "clone", "-q", "--bare", "--template=", initRepo(lab.scratch(), BUGGY), "first.git");
  const repos = Array.from({ length: count }, (_, n) => join(folder, `${n}.git`));
  for (const repo of repos) cpSync(join(folder, "first.git"), repo, { recursive: true });
  const config = { automations: { wide: { repos, task: "Migrate.", if: "grep -r legacy ." } } };
  const server = await lab.start("serve", await lab.storage(), { config });
  const start = () =>
    server.client.json("POST", "/v1/automations/wide/run", { headers: { "idempotency-key": "once" } });
  const accept = await msOf(start);
  const { ms, stdout } = await command(server, "run", "wide", "--key", "once");
  if (!stdout.endsWith(`\n${count} nothing_to_do\n`)) throw new Error(`The jobs ended as ${stdout.slice(-300)}`);
  const figures = {
    ms: { accept, finish: accept + ms, status: (await command(server, "status", "wide")).ms },
    mb: peakMb(server),
  };
  await server.stop();
  return figures;
}

export const rows = {
  automations: (lab) => atBothSizes(AUTOMATIONS, (count) => withAutomations(lab, count)),
  "fan-out": (lab) => atBothSizes(REPOS, (count) => fanOut(lab, count)),
};

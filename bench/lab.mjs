// What the rows share: the model, a git remote, Postgres and Redis, and ways to run us and the peers on them.
import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import pg from "pg";
import { Client } from "../dist/client/client.js";
import { serveGit } from "../test/support/forge-model.ts";
import { git } from "../test/support/repos.ts";
import { close, freePort, listen, startPostgres, startProgram, startRedis } from "../test/support/servers.ts";
import { startModel } from "./model.mjs";
import { setUpPeer } from "./peers.mjs";
import { BIN, PATH, run } from "./programs.mjs";
import { smallProject, TASK } from "./samples.mjs";

export const TOKEN = "bench-token-0123456789";
const READY = {
  serve: /listening at/,
  api: /listening at/,
  scheduler: /scheduler is ready/,
  worker: /worker is ready/,
};

export class Lab {
  #root = mkdtempSync(join(tmpdir(), "pw-bench-"));
  #made = new Map();
  #running = [];

  constructor(plan) {
    Object.assign(this, plan);
    // Postgres runs as nobody.
    chmodSync(this.#root, 0o755);
  }

  /** Makes a thing when the first row asks for it. */
  once(key, make) {
    if (!this.#made.has(key)) this.#made.set(key, make());
    return this.#made.get(key);
  }

  /** Has a server stopped at the end, at the latest. */
  own(server) {
    this.#running.unshift(server);
    return server;
  }

  scratch() {
    return mkdtempSync(join(this.#root, "s-"));
  }

  model() {
    return this.once("model", async () => this.own(await startModel()));
  }

  /** Serves a repository over HTTP, and gives its URL. */
  async publish(folder) {
    const remote = await this.once("remote", async () => {
      const server = createServer((request, response) =>
        serveGit(this.#root, new URL(request.url, "http://remote"), request, response),
      );
      return this.own({ url: await listen(server), stop: () => close(server) });
    });
    const name = `${randomUUID()}.git`;
    git(this.#root, "clone", "-q", "--bare", folder, name);
    return `${remote.url}/${name}`;
  }

  /** Where a repository that `publish` serves is kept. */
  folderOf(url) {
    return join(this.#root, basename(url));
  }

  smallRepo() {
    return this.once("small", () => this.publish(smallProject(this.scratch())));
  }

  /** Unlike in the tests, its commits reach the disk. */
  postgres() {
    return this.once("postgres", async () =>
      this.own(await startPostgres(join(this.#root, "postgres"), { isDurable: true })),
    );
  }

  /** The variables of a new, empty database and queue. */
  async storage() {
    const postgres = await this.postgres();
    const name = `b${randomUUID().replaceAll("-", "")}`;
    const client = new pg.Client(postgres.url);
    await client.connect();
    await client.query(`CREATE DATABASE ${name}`).finally(() => client.end());
    return { DATABASE_URL: postgres.url.replace(/postgres$/, name), REDIS_URL: this.own(await startRedis()).url };
  }

  /** Starts a role of the built program, in a new home. */
  async start(role, storage, { config, sandbox = "bubblewrap" } = {}) {
    const [home, port, model] = [this.scratch(), await freePort(), await this.model()];
    const providers = { mock: { protocol: "openai-completions", baseUrl: model.url, apiKeyEnv: "MOCK_KEY" } };
    writeFileSync(join(home, "config.yaml"), JSON.stringify({ model: "mock/mock", providers, ...config }));
    const { DOCKER_HOST, PULLWRIGHT_TEST_IMAGE: PULLWRIGHT_IMAGE } = process.env;
    const env = {
      ...{ PATH, HOME: home, PULLWRIGHT_HOME: home, PULLWRIGHT_TOKEN: TOKEN, PULLWRIGHT_SANDBOX: sandbox, ...storage },
      ...{ MOCK_KEY: "mock-key-0123456789", ...(sandbox === "docker" && { DOCKER_HOST, PULLWRIGHT_IMAGE }) },
    };
    const args = [BIN, role, ...(role === "worker" ? [] : ["--port", String(port)])];
    this.own({ stop: () => removeSnapshots(home) });
    const program = this.own(await startProgram(process.execPath, args, READY[role], { env }));
    const url = `http://127.0.0.1:${port}`;
    return Object.assign(program, { url, home, client: new Client({ url, token: TOKEN }) });
  }

  server() {
    return this.once("server", async () => this.start("serve", await this.storage()));
  }

  /** A new one, whose jobs on `repo` may download from `registry`. */
  async serverFor(repo, registry, sandbox) {
    const config = { registries: { bench: { url: registry, repos: [repo] } } };
    return this.start("serve", await this.storage(), { config, sandbox });
  }

  /** One whole job, which must end with a pushed branch. */
  async runJob(server, repo, commands, delayMs) {
    const requests = (await this.model()).script(commands, delayMs);
    const started = performance.now();
    const { id } = await server.client.submit({ repo, task: TASK });
    const receipt = await pushed(server.client, id);
    return { requests, started, receipt, ms: performance.now() - started };
  }

  /** A peer keeps its home from run to run, as we do. */
  async runPeer(name, cwd, commands, delayMs) {
    if (this.failedInstalls[name]) throw new Error(this.failedInstalls[name]);
    const model = await this.model();
    const { command, env } = this.once(name, () => setUpPeer(name, this.folder, this.scratch(), model.url));
    const requests = model.script(commands, delayMs);
    const { started, stdout, stderr } = await run([...command, TASK], { cwd, env: { PATH, ...env }, timeout: 300_000 });
    if (git(cwd, "status", "--porcelain", "--untracked-files=no") === "")
      throw new Error(`${name} changed nothing in ${requests.length} requests: ${(stdout + stderr).slice(-1500)}`);
    return { requests, started };
  }

  /** Has "pullwright" or a peer run `commands` on the small project. */
  async work(name, commands, delayMs) {
    const repo = await this.smallRepo();
    if (name === "pullwright") return this.runJob(await this.server(), repo, commands, delayMs);
    const cwd = this.scratch();
    await run(["git", "clone", "-q", repo, cwd]);
    return this.runPeer(name, cwd, commands, delayMs);
  }

  async close() {
    for (const server of this.#running.splice(0)) await server.stop().catch(console.error);
    await run(["rm", "-rf", this.#root]);
  }
}

/** They are in the engine, so removing the home folder does not remove them. */
async function removeSnapshots(home) {
  const folder = join(home, "snapshots/docker");
  for (const name of existsSync(folder) ? readdirSync(folder).filter((each) => !each.includes(".")) : [])
    await run(["docker", "rmi", JSON.parse(readFileSync(join(folder, name), "utf8")).id]);
}

export async function pushed(client, id) {
  for await (const _event of client.follow(id));
  const receipt = await client.job(id);
  if (receipt.outcome !== "branch_pushed") throw new Error(`The job ended as ${receipt.outcome}: ${receipt.reason}`);
  return receipt;
}

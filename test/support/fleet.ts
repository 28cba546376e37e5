import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { driver } from "./app.ts";
import { BIN, prepareDeployment } from "./deployment.ts";
import { scratchFolder } from "./scratch.ts";
import { freePort, startPostgres, startProgram } from "./servers.ts";

const READY = { api: /listening at/, scheduler: /scheduler is ready/, worker: /worker is ready/ };

/** The built program's roles, each as a process with a home of its own, on a Postgres and a Redis that a test may break. */
export async function prepareFleet({ config = {}, env = {}, sandbox = "bubblewrap", bin = BIN } = {}) {
  const postgres = await startPostgres(join(scratchFolder(), "postgres"));
  const deployment = await prepareDeployment({ config, sandbox, env: { DATABASE_URL: postgres.url, ...env } });
  const members = [];

  async function start(role, { args = [], home = scratchFolder(), env: own = {} } = {}) {
    const shared = {
      ...deployment.env,
      PULLWRIGHT_CONFIG: join(deployment.home, "config.yaml"),
      PULLWRIGHT_LOG: "info",
    };
    const options = { env: { ...process.env, ...shared, PULLWRIGHT_HOME: home, ...own } };
    const member = await startProgram(process.execPath, [bin, role, ...args], READY[role], options);
    members.push(member);
    return Object.assign(member, {
      home,
      sandboxes: () => (existsSync(join(home, "sandboxes")) ? readdirSync(join(home, "sandboxes")) : []),
      freeze: () => member.child.kill("SIGSTOP"),
      thaw: () => member.child.kill("SIGCONT"),
      /** Resolves when its log has a match. */
      async said(pattern) {
        while (!pattern.test(member.output)) await once(member.child.stdout, "data");
      },
    });
  }

  return {
    ...deployment,
    postgres,
    start,
    /** With no model key, which an API does not need. */
    async startApi() {
      const port = await freePort();
      const api = await start("api", { args: ["--port", String(port)], env: { SCRIPTED_KEY: "" } });
      return Object.assign(api, driver(`http://127.0.0.1:${port}`, deployment.model));
    },
    async stop() {
      for (const member of members) member.thaw();
      await Promise.all(members.map((member) => member.stop("SIGTERM")));
      await Promise.all([deployment.stop(), postgres.stop()]);
    },
  };
}

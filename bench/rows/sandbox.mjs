import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inTurn, median, medianMs, run } from "../programs.mjs";
import { startRegistry } from "../registry.mjs";
import { textOf } from "../requests.mjs";
import { FIX, heavyPackage, heavyProject } from "../samples.mjs";
import { figure } from "../table.mjs";

const COMMANDS = ["head -n 1 node_modules/heavy/499/19999.js", FIX];

async function firstResult(lab, sandbox, targetMs, bareCommand) {
  const bareMs = await medianMs(lab.repeats, bareCommand);
  const { repo, url } = await lab.once("heavy", async () => {
    const tarball = await heavyPackage(lab.scratch());
    const { url } = lab.own(await startRegistry(() => tarball));
    return { url, repo: await lab.publish(heavyProject(lab.scratch(), url, tarball)) };
  });
  const server = await lab.serverFor(repo, url, sandbox);
  const [_cold, ...warm] = await inTurn(lab.repeats + 1, () => lab.runJob(server, repo, COMMANDS)).finally(() =>
    server.stop().then(() => removeSnapshots(server)),
  );
  if (!warm.every(({ requests }) => textOf(requests[1]).includes("// 19999")))
    throw new Error("The dependencies were not there");
  const ms = median(warm.map(({ requests, started }) => requests[1].at - started));
  return { ours: figure(ms, "ms"), peers: `bare ${figure(bareMs, "ms")}`, isMet: ms <= Math.min(targetMs, 2 * bareMs) };
}

/** They are in the engine, so removing the home folder does not remove them. */
async function removeSnapshots({ home }) {
  const folder = join(home, "snapshots/docker");
  for (const name of existsSync(folder) ? readdirSync(folder).filter((each) => !each.includes(".")) : [])
    await run(["docker", "rmi", JSON.parse(readFileSync(join(folder, name), "utf8")).id]);
}

export const rows = {
  bubblewrap: (lab) => firstResult(lab, "bubblewrap", 300, ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]),

  async docker(lab) {
    const image = process.env.PULLWRIGHT_TEST_IMAGE;
    if (!image) return { error: new Error('it needs the engine and image of "scripts/testbed.sh up"') };
    return firstResult(lab, "docker", 700, ["docker", "run", "--rm", "--network=none", image, "true"]);
  },
};

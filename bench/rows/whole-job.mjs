// A whole job beside the script that a team would write instead: clone, install, agent, test, push.
import { join } from "node:path";
import { inTurn, median, PATH, run } from "../programs.mjs";
import { startRegistry } from "../registry.mjs";
import { FIX, realProject } from "../samples.mjs";
import { figure } from "../table.mjs";

const PEER = "codex";
const LEAST_INSTALL_MS = 10_000;
const AUTHOR = ["-c", "user.name=Script", "-c", "user.email=script@example.test"];

async function runScript(lab, repo, home, index) {
  const options = { cwd: lab.scratch(), env: { PATH, HOME: home } };
  const { started } = await run(["git", "clone", "-q", repo, "."], options);
  const install = await run(["npm", "ci", "--no-audit", "--no-fund"], options);
  await lab.runPeer(PEER, options.cwd, [FIX]);
  const tests = await run(["npm", "test"], options);
  await run(["git", ...AUTHOR, "commit", "-qam", "Fix the sum"], options);
  await run(["git", "push", "-q", "origin", `HEAD:refs/heads/script-${index}`], options);
  const ms = performance.now() - started;
  await run(["rm", "-rf", options.cwd]);
  return { ms, testMs: tests.ms, installMs: install.ms };
}

/** Of each side's runs the first is cold. The script, too, keeps its package cache for the others. */
function bothSides(lab) {
  return lab.once("whole jobs", async () => {
    if (!lab.peers.includes(PEER)) throw new Error(`it needs the peer ${PEER}`);
    if (lab.failedInstalls.tarballs) throw new Error("the dependencies could not be downloaded");
    const cache = join(lab.folder, "tarballs/cache/_cacache/content-v2/sha512");
    const { url } = lab.own(await startRegistry((hex) => join(cache, hex.slice(0, 2), hex.slice(2, 4), hex.slice(4))));
    const repo = await lab.publish(realProject(lab.scratch(), url));
    const server = await lab.serverFor(repo, url);
    const ours = await inTurn(lab.repeats + 1, async () => {
      const { ms, receipt } = await lab.runJob(server, repo, [FIX]);
      return { ms, testMs: receipt.gate.checks.reduce((sum, check) => sum + check.ms, 0) };
    }).finally(() => server.stop());
    const home = lab.scratch();
    return { ours, script: await inTurn(lab.repeats + 1, (index) => runScript(lab, repo, home, index)) };
  });
}

async function compare(lab, choose, mostRatio) {
  const sides = await bothSides(lab);
  const [ours, script] = [choose(sides.ours), choose(sides.script)];
  const typical = (runs, key) => median(runs.map((each) => each[key]));
  const seconds = (runs, key) => figure(typical(runs, key) / 1000, "s");
  const isFair = typical(script, "installMs") >= LEAST_INSTALL_MS;
  return {
    ours: `${seconds(ours, "ms")} (tests ${seconds(ours, "testMs")})`,
    peers: `script ${seconds(script, "ms")} (tests ${seconds(script, "testMs")}, install ${seconds(script, "installMs")})`,
    // The targets are for a slow install, so with a quick one a miss says nothing.
    isMet: typical(ours, "ms") <= mostRatio * typical(script, "ms") || (isFair ? false : undefined),
  };
}

export const rows = {
  "warm-job": (lab) => compare(lab, (runs) => runs.slice(1), 1 / 5),
  "cold-job": (lab) => compare(lab, (runs) => runs.slice(0, 1), 1.5),
};

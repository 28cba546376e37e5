import { emptySandboxMs } from "../bare-sandbox.mjs";
import { inTurn, median, medianMs } from "../programs.mjs";
import { startRegistry } from "../registry.mjs";
import { textOf } from "../requests.mjs";
import { FIX, heavyPackage, heavyProject } from "../samples.mjs";
import { figure } from "../table.mjs";

const COMMANDS = ["head -n 1 node_modules/heavy/499/19999.js", FIX];

async function firstResult(lab, sandbox, targetMs, bareCommand) {
  const [emptyMs, bareMs] = [await emptySandboxMs(lab, sandbox), await medianMs(lab.repeats, bareCommand)];
  const { repo, url } = await lab.once("heavy", async () => {
    const tarball = await heavyPackage(lab.scratch());
    const { url } = lab.own(await startRegistry(() => tarball));
    return { url, repo: await lab.publish(heavyProject(lab.scratch(), url, tarball)) };
  });
  const server = await lab.serverFor(repo, url, sandbox);
  const [_cold, ...warm] = await inTurn(lab.repeats + 1, () => lab.runJob(server, repo, COMMANDS)).finally(() =>
    server.stop(),
  );
  if (!warm.every(({ requests }) => textOf(requests[1]).includes("// 19999")))
    throw new Error("The dependencies were not there");
  const ms = median(warm.map(({ requests, started }) => requests[1].at - started));
  return {
    ours: figure(ms, "ms"),
    peers: `${bareCommand[0]} alone ${figure(bareMs, "ms")}; an empty sandbox of ours ${figure(emptyMs, "ms")}`,
    isMet: ms <= Math.min(targetMs, 2 * bareMs),
  };
}

export const rows = {
  bubblewrap: (lab) => firstResult(lab, "bubblewrap", 300, ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]),

  docker: (lab) =>
    firstResult(lab, "docker", 700, [
      "docker",
      "run",
      "--rm",
      "--network=none",
      process.env.PULLWRIGHT_TEST_IMAGE,
      "true",
    ]),
};

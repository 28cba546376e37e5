import { commit, git } from "../../test/support/repos.ts";
import { peakMb } from "../gauges.mjs";
import { atBothSizes } from "../growth.mjs";
import { FIX, wideProject } from "../samples.mjs";

const FILES = 100_000;

async function jobsOn(lab, count) {
  const folder = wideProject(lab.scratch(), count);
  const repo = await lab.publish(folder);
  const server = await lab.start("serve", await lab.storage());
  const cold = await lab.runJob(server, repo, [FIX]);
  const warm = await lab.runJob(server, repo, [FIX]);

  // As on most days: the snapshot serves, but the base has moved, and so needs a baseline of its own.
  git(folder, "sparse-checkout", "set", "docs");
  git(folder, "reset", "-q", "--hard");
  commit(folder, { "README.md": "A sample.\n" });
  git(folder, "push", "-q", lab.folderOf(repo), "main");
  const moved = await lab.runJob(server, repo, [FIX]);

  const firstResult = warm.requests[1].at - warm.started;
  const ms = { "cold job": cold.ms, "warm job": warm.ms, "its first result": firstResult, "on a moved base": moved.ms };
  const mb = peakMb(server);
  await server.stop();
  return { ms, mb };
}

export const rows = { "large-repository": (lab) => atBothSizes(FILES, (count) => jobsOn(lab, count)) };

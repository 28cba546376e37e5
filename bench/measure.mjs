// Runs inside the namespace. The table goes to stdout, and all else to stderr.
import { cpus, networkInterfaces, totalmem } from "node:os";
import { Lab } from "./lab.mjs";
import { PEERS } from "./peers.mjs";
import { ROWS } from "./rows.mjs";
import { tableOf } from "./table.mjs";

if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error('Start this with "npm run bench".');
const plan = JSON.parse(process.argv[2]);
const lab = new Lab(plan);
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => lab.close().finally(() => process.exit(1)));

async function measure(name) {
  const { file, needs } = ROWS[name];
  if (needs?.includes("engine") && !process.env.PULLWRIGHT_TEST_IMAGE)
    return { error: new Error('it needs the engine and image of "scripts/testbed.sh up"') };
  return (await import(`./rows/${file}.mjs`)).rows[name](lab);
}

const results = [];
for (const name of plan.rows) {
  console.error(`Measuring ${name}`);
  const { title, target } = ROWS[name];
  const result = await measure(name).catch((error) => {
    console.error(error);
    process.exitCode = 1;
    return { error };
  });
  results.push({ title, target, ...result });
}
await lab.close();

const versions = plan.peers.map((name) => `${name} ${Object.values(PEERS[name].dependencies)}`);
const machine = `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`${tableOf(results)}\n`);
console.log(`${[machine, `Node ${process.versions.node}`, ...versions].join("; ")}. Repeats: ${plan.repeats}.`);

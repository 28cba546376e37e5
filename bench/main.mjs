// `npm run bench [row ...]`: installs what is measured, then measures it in a network namespace with only loopback.
import { spawnSync } from "node:child_process";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError } from "commander";
import { installAll } from "./install.mjs";
import { PEERS } from "./peers.mjs";
import { ROWS } from "./rows.mjs";

const among = (known) => (text, earlier) => {
  const names = text.split(",").filter((name) => name !== "none");
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new InvalidArgumentError(`Choose from ${known.join(", ")}.`);
  return [...(earlier ?? []), ...names];
};

function positive(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number, at least 1.");
}

const names = Object.keys(ROWS);
const program = new Command("npm run bench --")
  .description("Measures Pullwright and its peers with one scripted model, and prints a Markdown table.")
  .argument("[rows...]", `all, or some of: ${names.join(", ")}`, among([...names, "all"]))
  .option("--peers <names>", `none, or some of: ${Object.keys(PEERS)}`, among(Object.keys(PEERS)))
  .option("--repeats <number>", "runs behind each median", positive, 3)
  .option("--folder <path>", "where the peers are installed and kept", join(tmpdir(), "pullwright-bench"))
  .parse();
if (process.platform !== "linux" || process.getuid() !== 0)
  program.error("The benchmark needs root on Linux, to make its network namespace.");

const [chosen = []] = program.processedArgs;
const isChosen = (name) => (chosen.length > 0 ? chosen.includes(name) || chosen.includes("all") : !ROWS[name].isLong);
const { peers = Object.keys(PEERS), repeats, folder } = program.opts();
const rows = names.filter(isChosen);
const needs = new Set(rows.flatMap((name) => ROWS[name].needs ?? []));
const plan = { rows, peers: needs.has("peers") ? peers : [], repeats, folder: resolve(folder) };
plan.failedInstalls = await installAll(plan, needs);

const measure = [process.execPath, fileURLToPath(new URL("measure.mjs", import.meta.url)), JSON.stringify(plan)];
const inNamespace = ["--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...measure];
process.exitCode = spawnSync("unshare", inNamespace, { stdio: "inherit" }).status ?? 1;

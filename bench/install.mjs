import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PEERS } from "./peers.mjs";
import { ROOT, run } from "./programs.mjs";

const NPM_INSTALL = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"];

/** All that needs a registry. Gives the errors by name, since one peer's absence should not stop the rest. */
export async function installAll({ folder, peers }, needs) {
  const installs = [
    ...peers.map((name) => [name, () => installPeer(folder, name)]),
    ...(needs.has("package") ? [["pullwright", () => installPackage(join(folder, "pullwright"))]] : []),
    ...(needs.has("tarballs") ? [["tarballs", () => downloadTarballs(join(folder, "tarballs"))]] : []),
  ];
  const failures = {};
  for (const [name, start] of installs) {
    await start().catch((error) => {
      console.error(error.message);
      failures[name] = "its install failed";
    });
  }
  return failures;
}

async function installPeer(folder, name) {
  const { dependencies, pnpm } = PEERS[name];
  if (!pnpm) return install(join(folder, name), { dependencies }, NPM_INSTALL);
  await install(join(folder, "pnpm"), { dependencies: { pnpm: "10" } }, NPM_INSTALL);
  const program = join(folder, "pnpm/node_modules/.bin/pnpm");
  await install(join(folder, name), { dependencies, pnpm }, [program, "install", "--ignore-scripts"]);
}

/** As a user gets it, from the tarball of today's build. */
async function installPackage(cwd) {
  rmSync(cwd, { recursive: true, force: true });
  mkdirSync(cwd, { recursive: true });
  const { stdout } = await run(["npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", cwd], {
    cwd: ROOT,
  });
  await install(cwd, { dependencies: { pullwright: `file:${stdout.trim().split("\n").at(-1)}` } }, NPM_INSTALL);
}

/** Those of our own lockfile, into a cache that the benchmark then serves as a registry. */
async function downloadTarballs(cwd) {
  console.error("Downloading the sample's dependencies");
  mkdirSync(cwd, { recursive: true });
  for (const name of ["package.json", "package-lock.json"]) copyFileSync(join(ROOT, name), join(cwd, name));
  await run(["npm", "ci", ...NPM_INSTALL.slice(2), "--prefer-offline", "--cache", join(cwd, "cache")], { cwd });
  rmSync(join(cwd, "node_modules"), { recursive: true });
}

async function install(cwd, manifest, command) {
  const [receipt, text] = [join(cwd, "installed.json"), JSON.stringify(manifest)];
  if (existsSync(receipt) && readFileSync(receipt, "utf8") === text) return;
  console.error(`Installing ${Object.keys(manifest.dependencies)}`);
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), text);
  await run(command, { cwd });
  writeFileSync(receipt, text);
}

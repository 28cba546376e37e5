import { spawn } from "node:child_process";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";

/** Copies installed packages, with all that they need, into the sandbox's workspace. Tests ask no registry. */
export async function copyPackages(sandbox, names, modules = realpathSync("node_modules")) {
  const folders = new Set();
  function add(name, from) {
    const folder = join(from, "node_modules", name);
    if (!existsSync(folder)) return from === dirname(modules) || add(name, dirname(from));
    if (folders.has(folder)) return;
    folders.add(folder);
    const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    for (const needed of Object.keys({ ...dependencies, ...optionalDependencies })) add(needed, folder);
  }
  for (const name of names) add(name, dirname(modules));
  const paths = [".bin", ...[...folders].map((folder) => relative(modules, folder))];
  const { stdout } = spawn("tar", [
    "-c",
    "--hard-dereference",
    "--exclude=*.map",
    "--exclude=*.d.ts",
    "-C",
    modules,
    ...paths,
  ]);
  await sandbox.capture("rm -rf node_modules; mkdir node_modules && tar -x -C node_modules", {
    cwd: "/workspace",
    input: stdout,
  });
}

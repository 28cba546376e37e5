// npm runs this after `npm ci`, before `npm pack`, and in its own clone when it installs from a git URL.
import { execSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

// For a global install from git, npm wrongly prepares its clone with a global install too. That leaves the clone with
// no dependencies, and a link to the clone, which it then deletes, where the package is about to be unpacked.
if (process.env._PACOTE_NO_PREPARE_ && process.env.npm_config_global) {
  const target = join(process.env.npm_config_global_prefix, "lib/node_modules/pullwright");
  if (lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink() && realpathSync(target) === process.cwd()) {
    unlinkSync(target);
    mkdirSync(target);
  }
}
if (!existsSync("node_modules/esbuild")) {
  execSync("npm ci --global=false --prefix=. --include=dev --ignore-scripts", { stdio: "inherit" });
}
await import("./build.mjs");

// Brings a fresh clone to where it runs: system packages, dependencies, the build. It does only what is missing.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { isBuildStale, isOlder } from "./staleness.mjs";

const succeeds = (command) => spawnSync("sh", ["-c", command], { stdio: "ignore" }).status === 0;
const has = (program) => succeeds(`command -v ${program}`);
const forTests = process.argv.includes("--tests");

/** Each with its package's name, where that differs between package managers. */
const NEEDS = [
  { name: "git", isMet: () => has("git") },
  { name: "bubblewrap", isMet: () => process.platform !== "linux" || has("bwrap") },
  ...(forTests
    ? [
        {
          name: "postgresql",
          dnf: "postgresql-server",
          isMet: () => has("initdb") || succeeds("ls /usr/lib/postgresql/*/bin/initdb"),
        },
        { name: "redis", "apt-get": "redis-server", isMet: () => has("redis-server") },
        { name: "git-lfs", isMet: () => has("git-lfs") },
        { name: "nginx", isMet: () => has("nginx") || existsSync("/usr/sbin/nginx") },
        { name: "openssl", isMet: () => has("openssl") },
        { name: "python3", isMet: () => has("python3") },
        { name: "curl", isMet: () => has("curl") },
        { name: "chromium", isMet: () => has("chromium") || has("chromium-browser") },
        { name: "openssh", "apt-get": "openssh-client", isMet: () => has("ssh-keygen") },
        { name: "make", isMet: () => has("make") },
        { name: "procps", dnf: "procps-ng", pacman: "procps-ng", isMet: () => has("pkill") },
      ]
    : []),
];

const INSTALLERS = {
  "apt-get": "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends",
  dnf: "dnf install -y",
  pacman: "pacman -S --needed --noconfirm",
  brew: "brew install",
};

function run(command) {
  if (spawnSync("sh", ["-c", command], { stdio: ["ignore", 2, 2] }).status !== 0) fail(`This failed: ${command}`);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

function installSystemPackages() {
  const missing = NEEDS.filter((need) => !need.isMet());
  if (missing.length === 0) return;
  const manager = Object.keys(INSTALLERS).find(has);
  const names = missing.map((need) => need[manager] ?? need.name).join(" ");
  if (!manager) fail(`Install these, then run this again: ${names}`);
  const command = `${INSTALLERS[manager]} ${names}`;
  if (manager !== "brew" && process.getuid() !== 0) fail(`Run this, then try again:\n\n  sudo sh -c '${command}'\n`);
  console.error(`Installing system packages: ${names}`);
  run(command);
}

installSystemPackages();
if (isOlder("node_modules/.package-lock.json", ["package-lock.json"])) {
  console.error("Installing dependencies");
  run("npm ci --include=dev --ignore-scripts --loglevel=error");
}
if (isBuildStale()) {
  console.error("Building");
  run("node scripts/build.mjs");
}

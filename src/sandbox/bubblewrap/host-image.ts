import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import type { Image } from "../backend.ts";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
const SYSTEM_PATH = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
/** The parts of /etc that programs need and that hold no secret. */
const ETC_NAMES =
  /^(alternatives|ld\.so\..*|localtime|timezone|os-release|debian_version|protocols|services|mime\.types|fonts|python3.*|java.*|chromium.*|crypto-policies)$/;
const ETC_PATHS = [
  ...["ssl/certs", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust", "ca-certificates"],
  ...["maven/m2.conf", "maven/logging"],
];
const PROGRAMS = [
  ...["node", "npm", "pnpm", "yarn", "python3", "python", "uv", "poetry", "go", "cargo", "rustc"],
  ...["java", "mvn", "gradle", "make", "cmake", "cc", "git", "rg", "chromium"],
];
/** Where a toolchain's folder can hold a registry's credentials. */
const CREDENTIAL_FILES = ["etc/npmrc", "etc/pip.conf", "pip.conf", "conf/settings.xml", ".condarc", "condarc"];
const MAX_WRAPPER_BYTES = 1000;

/** The host's system and toolchains, as an image. */
export interface HostImage extends Image {
  /** Arguments for bwrap. */
  mounts: string[];
  /** The texts that stand in for some of its files, by path. */
  standIns: Record<string, string>;
}

interface Toolchain {
  folders: string[];
  env?: Record<string, string>;
}

/** `ownHome` is Pullwright's data folder. */
export function hostImage(ownHome: string): HostImage {
  const homes = [homedir(), ownHome].filter(existsSync).map((home) => realpathSync(home));
  const path = (process.env.PATH ?? "").split(":").filter((entry) => entry.startsWith("/") && !isProjectBin(entry));
  const found = PROGRAMS.flatMap((name) => path.map((folder) => join(folder, name)).find(existsSync) ?? []);
  const toolchains = [...found, ...found.flatMap(wrappedBy), process.execPath].map((program) =>
    toolchainOf(program, homes),
  );
  const own = toolchains
    .flatMap(({ folders }) => folders)
    .filter((folder) => existsSync(folder) && !isInside(folder, SYSTEM));
  const folders = [...new Set(own)].filter(
    (folder) => !own.some((other) => other !== folder && isInside(folder, [other])),
  );

  const etc = [...readdirSync("/etc").filter((name) => ETC_NAMES.test(name)), ...ETC_PATHS].map(
    (name) => `/etc/${name}`,
  );
  const prefixes = ["/usr", "/usr/local", ...folders];
  const credentials = prefixes.flatMap((prefix) => CREDENTIAL_FILES.map((file) => join(prefix, file))).filter(isFile);
  const mounts = [
    ...[...SYSTEM, ...etc, ...folders].filter(existsSync).flatMap(mountOf),
    ...homes.filter((home) => isInside(home, SYSTEM)).flatMap((home) => ["--tmpfs", home, "--remount-ro", home]),
  ];
  const used = path.filter((folder) => found.some((program) => dirname(program) === folder));
  const env = Object.assign(
    { PATH: [...new Set([...used, ...SYSTEM_PATH])].join(":") },
    ...toolchains.map((t) => t.env),
  );
  const versions = [...found, ...folders].map((file) => [realpathSync(file), statSync(file).mtimeMs]);
  return {
    name: "host",
    id: createHash("sha256")
      .update(JSON.stringify([versions, env]))
      .digest("hex"),
    env,
    mounts,
    // Yarn stops at a file that it may not read, and Maven at an empty one.
    standIns: Object.fromEntries(credentials.map((file) => [file, file.endsWith(".xml") ? "<settings/>\n" : ""])),
  };
}

/** What a program needs to run. A folder that holds more than the toolchain, as a home does, is never one of them. */
function toolchainOf(program: string, homes: string[]): Toolchain {
  const real = realpathSync(program);
  const root = dirname(dirname(program));
  if (basename(dirname(program)) === "shims" && existsSync(join(root, "versions"))) {
    // A version may be a link to an installation elsewhere.
    const pythons = readdirSync(join(root, "versions")).map((name) => join(root, "versions", name, "bin/python3"));
    const linked = pythons.filter(existsSync).flatMap((python) => toolchainOf(realpathSync(python), homes).folders);
    return { folders: [root, ...linked], env: { PYENV_ROOT: root } };
  }
  if (existsSync(join(dirname(program), "rustup")) && ["cargo", "rustc"].includes(basename(program))) {
    const rustupHome = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
    return { folders: [dirname(program), rustupHome], env: { RUSTUP_HOME: rustupHome } };
  }
  const prefix = dirname(dirname(real));
  const isOwnPrefix =
    basename(dirname(real)) === "bin" &&
    ["lib", "pkg"].some((name) => existsSync(join(prefix, name))) &&
    !basename(prefix).startsWith(".") &&
    !homes.some((home) => isInside(home, [prefix]));
  return { folders: [program, isOwnPrefix ? prefix : real] };
}

/** The program that a short script only passes its arguments on to. */
function wrappedBy(program: string): string[] {
  try {
    const text = statSync(program).size < MAX_WRAPPER_BYTES ? readFileSync(program, "utf8") : "";
    return (/^#!.*\bexec "?(\/[^\s"$]+).* "\$@"/s.exec(text)?.slice(1) ?? []).filter(existsSync);
  } catch {
    // Another user's script, which a sandbox could not run either.
    return [];
  }
}

function mountOf(path: string): string[] {
  // The parents that bwrap makes by itself are open only to their owner.
  const parent = ["--dir", dirname(path)];
  if (!lstatSync(path).isSymbolicLink() || path.startsWith("/etc/")) return [...parent, "--ro-bind", path, path];
  return [...parent, "--symlink", SYSTEM.includes(path) ? readlinkSync(path) : realpathSync(path), path];
}

/** `npm run` puts these on the path. */
function isProjectBin(folder: string): boolean {
  return folder.endsWith("/node_modules/.bin");
}

function isFile(path: string): boolean {
  return existsSync(path) && lstatSync(path).isFile();
}

function isInside(path: string, folders: string[]): boolean {
  return folders.some((folder) => `${path}/`.startsWith(folder.replace(/\/?$/, "/")));
}

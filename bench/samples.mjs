// The repositories that the contenders work on.
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { initRepo } from "../test/support/repos.ts";
import { ROOT, run } from "./programs.mjs";

export const TASK = "Fix the sum so that the tests pass.";
export const FIX = "sed -i 's/a - b/a + b/' sum.js";
/** Only the failing test prints these: its name, and what is wrong. */
export const FAILING_LINES = ["adds two numbers", "-1 !== 5"];
export const LOG_5MB = `seq -f 'INFO request %07.0f served from the cache in 12 ms' 100000`;

const MANIFEST = { name: "sample", version: "1.0.0", scripts: { test: "node --test --test-reporter=tap sum.test.js" } };

/** The one failure is in the middle of the log, where neither end shows it. */
const FILES = {
  ".gitignore": "node_modules\n",
  "package.json": JSON.stringify(MANIFEST),
  "sum.js": "module.exports = (a, b) => a - b;\n",
  "sum.test.js": `const assert = require("node:assert/strict");
const { test } = require("node:test");
const sum = require("./sum.js");

for (let n = 0; n < 1200; n++) {
  if (n === 500) test("adds two numbers", () => assert.equal(sum(2, 3), 5));
  test(\`leaves \${n} alone when it adds nothing\`, () => assert.equal(sum(n, 0), n));
}
`,
};

export function smallProject(folder) {
  return initRepo(folder, FILES);
}

/** Makes a package of 200 MB in 20,000 files, and gives its tarball. */
export async function heavyPackage(folder) {
  for (let index = 0; index < 20_000; index++) {
    const part = join(folder, "package", String(index % 500));
    mkdirSync(part, { recursive: true });
    writeFileSync(join(part, `${index}.js`), `// ${index}\n`.padEnd(10_000, "/"));
  }
  writeFileSync(join(folder, "package/package.json"), JSON.stringify({ name: "heavy", version: "1.0.0" }));
  await run(["tar", "-czf", "heavy.tgz", "package"], { cwd: folder });
  return join(folder, "heavy.tgz");
}

/** The small project, depending on that package. */
export function heavyProject(folder, registry, tarball) {
  const manifest = { ...MANIFEST, dependencies: { heavy: "1.0.0" } };
  const heavy = { version: "1.0.0", integrity: `sha512-${hash("sha512", readFileSync(tarball), "base64")}` };
  const lock = { lockfileVersion: 3, packages: { "": manifest, "node_modules/heavy": heavy } };
  return lockedProject(folder, registry, manifest, lock);
}

/** Pullwright's own source and lockfile, with the small project's bug and, as its only script, that project's test. */
export function realProject(folder, registry) {
  const read = (name) => JSON.parse(readFileSync(join(ROOT, name), "utf8"));
  cpSync(join(ROOT, "src"), join(folder, "src"), { recursive: true });
  const manifest = { ...read("package.json"), type: "commonjs", scripts: MANIFEST.scripts };
  return lockedProject(folder, registry, manifest, read("package-lock.json"));
}

function lockedProject(folder, registry, manifest, lock) {
  for (const entry of Object.values(lock.packages).filter(({ integrity }) => integrity))
    entry.resolved = `${registry}/${Buffer.from(entry.integrity.replace("sha512-", ""), "base64").toString("hex")}.tgz`;
  return initRepo(folder, {
    ...FILES,
    ".npmrc": `registry=${registry}\nignore-scripts=true\naudit=false\nupdate-notifier=false\n`,
    "package.json": JSON.stringify(manifest),
    "package-lock.json": JSON.stringify(lock),
  });
}

/** The small project among `count` source files of 1 KB, twenty to a folder. It has no work tree. */
export function wideProject(folder, count) {
  smallProject(folder);
  const files = Array.from({ length: count }, (_, index) => {
    const text = `export const name = "${hash("sha256", String(index))}";\n`.padEnd(1000, "// Filler\n");
    return `M 100644 inline src/${index % 50}/${Math.floor(index / 1000)}/${index}.js\ndata ${text.length}\n${text}\n`;
  });
  const commit = "commit refs/heads/main\ncommitter A <a@example.test> 0 +0000\ndata 0\nfrom refs/heads/main^0\n";
  execFileSync("git", ["fast-import", "--quiet"], { cwd: folder, input: commit + files.join("") });
  return folder;
}

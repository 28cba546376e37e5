import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";

const STAMP = "dist/dashboard/.sources";

/** Builds into dist/dashboard, unless what is there was made from the same sources. */
export async function buildDashboard() {
  const previous = existsSync(STAMP) && JSON.parse(readFileSync(STAMP, "utf8"));
  if (previous && previous.hash === hashOf(previous.modules)) return;
  const { build, defaultClientConditions } = await import("vite");
  // Vitest sets this to "test", which would bundle React's development build.
  process.env.NODE_ENV = "production";
  const { output } = await build({
    ...{ configFile: false, root: "src/dashboard", base: "./", logLevel: "error" },
    // With "worker", the highlighter decodes entities from a table instead of through innerHTML.
    resolve: { conditions: [...defaultClientConditions, "worker"] },
    build: {
      ...{ outDir: "../../dist/dashboard", emptyOutDir: true, assetsInlineLimit: 0, reportCompressedSize: false },
      ...{ target: ["chrome123", "firefox128", "safari17.5"], license: { fileName: "LICENSES.md" } },
    },
  });
  const root = `${process.cwd()}/`;
  const ids = output.flatMap((chunk) => chunk.moduleIds ?? []);
  const modules = ids.filter((id) => id.startsWith(`${root}src/`)).map((id) => id.slice(root.length));
  writeFileSync(STAMP, JSON.stringify({ modules, hash: hashOf(modules) }));
}

function hashOf(modules) {
  const own = readdirSync("src/dashboard", { recursive: true }).map((name) => `src/dashboard/${name}`);
  const hash = createHash("sha256");
  for (const path of [...modules, ...own.sort(), "package.json", "scripts/build-dashboard.mjs"])
    if (statSync(path, { throwIfNoEntry: false })?.isFile()) hash.update(readFileSync(path));
  return hash.digest("hex");
}

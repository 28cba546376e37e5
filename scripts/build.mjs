import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { buildSync } from "esbuild";
import { buildDashboard } from "./build-dashboard.mjs";
import { inlinePackages } from "./inline-packages.mjs";

mkdirSync("dist", { recursive: true });
for (const name of readdirSync("dist")) if (name !== "dashboard") rmSync(`dist/${name}`, { recursive: true });
await buildDashboard();
// `npm run check` does the type checking.
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--noCheck"], { stdio: "inherit" });
await inlinePackages("dist");
buildSync({
  entryPoints: { guest: "src/sandbox/guest/main.ts", browser: "src/gate/browser/driver/main.ts" },
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  target: "node20",
});
// OpenTelemetry is a dev dependency: of its many megabytes, only what this uses is shipped.
buildSync({
  entryPoints: ["src/worker/traces.ts"],
  outfile: "dist/worker/traces.js",
  banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  ...{ bundle: true, minify: true, format: "esm", platform: "node", target: "node20" },
});
// These run in the project's own Node and Python, which may be old.
buildSync({
  entryPoints: ["node.ts", "wrap.ts", "shim.sh", "sitecustomize.py", "probe.py"].map(
    (name) => `src/gate/reports/probes/${name}`,
  ),
  outdir: "dist/probes",
  outExtension: { ".js": ".cjs" },
  loader: { ".sh": "copy", ".py": "copy" },
  bundle: true,
  platform: "node",
  target: "node12.20",
});
chmodSync("dist/cli/main.js", 0o755);

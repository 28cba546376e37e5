import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { buildSync } from "esbuild";
import { buildDashboard } from "./build-dashboard.mjs";
import { buildProgram } from "./build-program.mjs";

mkdirSync("dist", { recursive: true });
for (const name of readdirSync("dist")) if (name !== "dashboard") rmSync(`dist/${name}`, { recursive: true });
await buildDashboard();
await buildProgram();
// For the client's and plugins' types. `npm run check` does the type checking.
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--noCheck", "--emitDeclarationOnly"], {
  stdio: "inherit",
});
buildSync({
  entryPoints: { guest: "src/sandbox/guest/main.ts", browser: "src/gate/browser/driver/main.ts" },
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  target: "node26",
});
// These run in the project's own Node and Python, which may be old.
buildSync({
  entryPoints: ["node.ts", "wrap.ts", "shim.sh", "steps.sh", "sitecustomize.py", "probe.py"].map(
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

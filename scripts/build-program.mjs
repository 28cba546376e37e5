// The program is compiled together with its libraries, so that only what it uses is installed and loaded.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

/** PGlite finds its WebAssembly beside its own files. The rest are native add-ons that their users can do without. */
const NOT_COMPILED_IN = ["@electric-sql/pglite", "*.node", "cpu-features", "pg-native", "msgpackr-extract"];
/** Loaded at once for features that we do not use: dockerode's BuildKit, BullMQ's schedules and zod's translations. */
const UNUSED = /^(@grpc\/grpc-js|@grpc\/proto-loader|protobufjs|cron-parser|\.\.\/locales\/index\.js)$/;
/** The tests start this, so that they run what users run. */
const SERVICE = { in: "src/cli/service/start.ts", out: "cli/service" };
const REQUIRE =
  'import { createRequire as requireFrom } from "node:module";\nconst require = requireFrom(import.meta.url);';

const leaveOutUnused = {
  name: "leave-out-unused",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: UNUSED }, ({ path }) => ({ path, namespace: "unused" }));
    onLoad({ filter: /^/, namespace: "unused" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** Every file lies two folders deep, as src/domain/package-files.ts expects. */
export async function buildProgram() {
  const { metafile } = await build({
    entryPoints: ["src/cli/main.ts", "src/cli/plugin.ts", "src/gate/report-thread.ts", SERVICE],
    ...{ outdir: "dist", outbase: "src", chunkNames: "chunks/[name]-[hash]" },
    ...{ bundle: true, splitting: true, format: "esm", platform: "node", target: "node26" },
    external: NOT_COMPILED_IN,
    plugins: [leaveOutUnused],
    banner: { js: REQUIRE },
    define: { __dirname: "import.meta.dirname" },
    // Node keeps the text of what it loads. Names stay, for stack traces.
    ...{ minifyWhitespace: true, minifySyntax: true, lineLimit: 200, legalComments: "none" },
    metafile: true,
  });
  // On its own, so that it also runs in a browser.
  await build({ entryPoints: ["src/client/client.ts"], outdir: "dist/client", bundle: true, format: "esm" });
  const roots = Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", [...new Set(roots)].sort().map(noticeOf).join("\n\n\n"));
}

function noticeOf(root) {
  const read = (file) => readFileSync(join(root, file), "utf8").trim();
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(root).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map(read)].join("\n\n");
}

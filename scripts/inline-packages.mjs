// The SDKs are mostly types, maps and sources. A package that src imports and `dependencies` does not list is compiled
// into dist instead of installed. Our own modules keep their places, since they find their assets by their own URL.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";

const IMPORTED = /(?:^(?:import|export) (?:.* from )?|\bimport\()"([^".][^"]*)"/gm;
/** Schemas pass between us and the SDKs, so there must be one copy. */
const SHARED = ["zod"];
const REQUIRE =
  'import { createRequire as requireFrom } from "node:module";\nconst require = requireFrom(import.meta.url);';

const read = (path) => readFileSync(path, "utf8");
const packageOf = (specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)[0];

/** Rewrites the modules in `folder` that import such a package, and gathers the licences of what went in. */
export async function inlinePackages(folder) {
  const { dependencies } = JSON.parse(read("package.json"));
  const isInlined = (specifier) =>
    !/^\./.test(specifier) && !isBuiltin(specifier) && !dependencies[packageOf(specifier)];
  const entryPoints = readdirSync(folder, { recursive: true })
    .filter((name) => !name.startsWith("dashboard"))
    .map((name) => join(folder, name))
    .filter((path) => path.endsWith(".js") && [...read(path).matchAll(IMPORTED)].some(([, name]) => isInlined(name)));
  const leaveOut = ({ kind, path, importer }) => {
    if (kind === "entry-point") return undefined;
    const isLeft = importer.includes("/node_modules/") ? SHARED.includes(packageOf(path)) : !isInlined(path);
    return isLeft ? { path, external: true } : undefined;
  };
  const { metafile } = await build({
    entryPoints,
    outdir: folder,
    outbase: folder,
    allowOverwrite: true,
    chunkNames: "inlined/[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    banner: { js: REQUIRE },
    metafile: true,
    plugins: [{ name: "leave-out", setup: ({ onResolve }) => onResolve({ filter: /^/ }, leaveOut) }],
  });
  const roots = Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  writeFileSync(join(folder, "THIRD-PARTY-NOTICES.txt"), [...new Set(roots)].sort().map(noticeOf).join("\n\n\n"));
}

function noticeOf(root) {
  const { name, version, license } = JSON.parse(read(join(root, "package.json")));
  const files = readdirSync(root).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => read(join(root, file)).trim())].join("\n\n");
}

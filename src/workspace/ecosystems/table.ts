import { type Ecosystem, lineage, need } from "./ecosystem.ts";
import { JAVA_ECOSYSTEMS } from "./java.ts";
import { NODE_ECOSYSTEMS } from "./node.ts";
import { PYTHON_ECOSYSTEMS } from "./python.ts";

// A base that does not compile is no failed setup: making it compile may be the task. Hence each `||` below.

const GO: Ecosystem = {
  name: "go",
  language: "go",
  manifests: /(^|\/)go\.(mod|sum|work|work\.sum)$/,
  async detect(files) {
    const isWorkspace = files.has("go.work");
    const file = isWorkspace ? "go.work" : "go.mod";
    const root = lineage(files).find((each) => each.has(file));
    if (!root || (root !== files && files.paths(/\.go$/).length === 0)) return undefined;
    const floors = [...(await root.read(file)).matchAll(/^(?:go\s+|toolchain\s+go)(\d+(?:\.\d+)+)/gm)];
    // `./...` stops at the edge of a module.
    const packages = isWorkspace ? "$(go list -m -f '{{.Dir}}/...')" : "./...";
    return {
      needs: [need("go"), ...floors.map(([, version]) => need("go", `>=${version}`, file))],
      // Compiling fills the build cache, which is keyed by content and so cannot go stale.
      install: `${root.has("vendor/modules.txt") ? "" : "go mod download && "}{ go test -count=1 -exec true ${packages} >/dev/null 2>&1 || true; }`,
      test: files.paths(/_test\.go$/).length > 0 ? `go test -count=1 ${packages}` : undefined,
      registry: "go env GOPROXY | tr ',|' '  '; echo https://$(go env GOSUMDB)",
    };
  },
};

const CLEAN_OWN_CRATES = `cargo tree --workspace --edges normal,build,dev --prefix none | awk '/ \\(\\//{print "-p", $1}' | sort -u | xargs cargo clean`;

/** Cargo cannot print its registry. Where setup has not been there, fetching a small crate shows the proxy its hosts. */
const VISIT_REGISTRY = `[ -d $CARGO_HOME/registry ] || (cd $(mktemp -d) && cargo init --name probe && echo 'cfg-if = "1"' >> Cargo.toml && cargo fetch) &>/dev/null`;

const CARGO: Ecosystem = {
  name: "cargo",
  language: "rust",
  manifests: /(^|\/)(Cargo\.(toml|lock)|\.cargo\/config(\.toml)?)$/,
  async detect(files) {
    if (!files.has("Cargo.toml")) return undefined;
    const manifest = await files.read("Cargo.toml");
    const isMember =
      !/^\[workspace[\].]/m.test(manifest) && lineage(files).some((each) => each !== files && each.has("Cargo.toml"));
    const test = isMember ? "cargo test" : "cargo test --workspace";
    const floor = /^rust-version\s*=\s*"([\d.]+)"/m.exec(manifest)?.[1];
    return {
      needs: [need("rust", floor && `>=${floor}`, "Cargo.toml")],
      install: `cargo fetch && { ${test} --no-run || true; } && { ${CLEAN_OWN_CRATES} || cargo clean; }`,
      test,
      keep: ["target", "Cargo.lock"],
      registry: VISIT_REGISTRY,
    };
  },
};

/** To support another package manager, add a row. */
export const ECOSYSTEMS: Ecosystem[] = [...NODE_ECOSYSTEMS, ...PYTHON_ECOSYSTEMS, GO, CARGO, ...JAVA_ECOSYSTEMS];

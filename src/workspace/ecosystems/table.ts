import type { Ecosystem } from "./ecosystem.ts";
import { NODE_ECOSYSTEMS } from "./node.ts";
import { PYTHON_ECOSYSTEMS } from "./python.ts";

// A base that does not compile is no failed setup: making it compile may be the task. Hence each `||` below.

const GO: Ecosystem = {
  name: "go",
  language: "go",
  manifests: /(^|\/)go\.(mod|sum|work|work\.sum)$/,
  detect: (files) =>
    files.has("go.mod")
      ? {
          // Compiling fills the build cache, which is keyed by content and so cannot go stale.
          install: "go mod download && { go test -count=1 -exec true ./... >/dev/null 2>&1 || true; }",
          test: files.paths(/_test\.go$/).length > 0 ? "go test -count=1 ./..." : undefined,
          registry: "go env GOPROXY | tr ',|' '  '; echo https://$(go env GOSUMDB)",
        }
      : undefined,
};

const CLEAN_OWN_CRATES = `cargo tree --workspace --edges normal,build,dev --prefix none | awk '/ \\(\\//{print "-p", $1}' | sort -u | xargs cargo clean`;

const CARGO: Ecosystem = {
  name: "cargo",
  language: "rust",
  manifests: /(^|\/)(Cargo\.(toml|lock)|rust-toolchain(\.toml)?|\.cargo\/config(\.toml)?)$/,
  detect: (files) =>
    files.has("Cargo.toml")
      ? {
          install: `cargo fetch && { cargo test --workspace --no-run || true; } && { ${CLEAN_OWN_CRATES} || rm -rf target; }`,
          test: "cargo test --workspace",
          keep: ["target", "Cargo.lock"],
        }
      : undefined,
};

const MAVEN: Ecosystem = {
  name: "maven",
  language: "java",
  manifests: /(^|\/)(pom\.xml|\.mvn\/.*)$/,
  detect(files) {
    const mvn = `${files.has("mvnw") ? "sh ./mvnw" : "mvn"} -B -ntp`;
    return files.has("pom.xml")
      ? { install: `${mvn} -DskipTests test || ${mvn} validate`, test: `${mvn} test` }
      : undefined;
  },
};

const GRADLE: Ecosystem = {
  name: "gradle",
  language: "java",
  manifests: /\.gradle(\.kts)?$|(^|\/)(gradle(-wrapper)?\.properties|gradle\.lockfile|[\w.-]+\.versions\.toml)$/,
  detect(files) {
    const gradle = `${files.has("gradlew") ? "bash ./gradlew" : "gradle"} --no-daemon`;
    return files.paths(/^(build|settings)\.gradle(\.kts)?$/).length > 0
      ? { install: `${gradle} testClasses || ${gradle} help`, test: `${gradle} test` }
      : undefined;
  },
};

/** To support another package manager, add a row. */
export const ECOSYSTEMS: Ecosystem[] = [...NODE_ECOSYSTEMS, ...PYTHON_ECOSYSTEMS, GO, CARGO, MAVEN, GRADLE];

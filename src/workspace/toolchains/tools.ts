import { isTool, type Tool } from "../../domain/toolchain.ts";
import { HOME } from "../../sandbox/layout.ts";

/** Its `bin` is on every sandbox's path, before the image's own tools. */
export const TOOLCHAINS = `${HOME}/.toolchains`;

export interface ToolFacts {
  name: string;
  /** Prints the version. */
  probe: string;
  /** What goes on the path, as words for the shell. */
  programs: string;
  /** Its conda-forge packages. The first carries the version. */
  packages: string[];
  /** Of those, only the first is installed, since it runs on the Java that the project chose. */
  isBare?: boolean;
  /** Tried first where a range leaves the choice open: the newest release is the one that dependencies lag behind. */
  preferred?: string;
  /** The official image's name. */
  image?: string;
  /** Prints the folder behind a version manager's shim, which would otherwise act on the pin by itself and fail. */
  realFolder?: string;
  /** We cannot tell whether the checks need it. */
  isOptional?: boolean;
}

const TOOLS: Record<Tool, Omit<ToolFacts, "name">> = {
  node: {
    ...{ probe: "node --version", programs: "node npm npx corepack" },
    ...{ packages: ["nodejs"], preferred: "24", image: "node" },
  },
  python: {
    ...{ probe: "python3 --version", programs: "python3 python pip pip3" },
    ...{ packages: ["python", "pip"], preferred: "3.13", image: "python" },
    realFolder: "python3 -c 'import os, sys; print(os.path.dirname(sys.executable))'",
  },
  go: { probe: "go version", programs: "go gofmt", packages: ["go-nocgo"], image: "golang" },
  rust: {
    probe: "rustc --version",
    programs: "rustc cargo rustdoc rustfmt cargo-fmt cargo-clippy clippy-driver",
    ...{ packages: ["rust"], image: "rust", realFolder: 'echo "$(rustc --print sysroot)/bin"' },
  },
  java: {
    ...{ probe: "javac -version", programs: "java javac jar javadoc keytool" },
    ...{ packages: ["openjdk"], preferred: "21 || 11", image: "eclipse-temurin" },
  },
  maven: { probe: "mvn -B --version", programs: "mvn", packages: ["maven"], isBare: true, image: "maven" },
  gradle: { probe: "gradle --version", programs: "gradle", packages: ["gradle"], isBare: true, image: "gradle" },
};

/** The program and the package of those tools of `.tool-versions` that go by another name there. */
const RENAMED = new Map([
  ["awscli", ["aws", "awscli"]],
  ["dotnet-core", ["dotnet", "dotnet"]],
  ["helm", ["helm", "kubernetes-helm"]],
  ["kubectl", ["kubectl", "kubernetes-client"]],
  ["opentofu", ["tofu", "opentofu"]],
  ["postgres", ["psql", "postgresql"]],
  ["redis", ["redis-server", "redis-server"]],
  ["ripgrep", ["rg", "ripgrep"]],
  ["sqlite", ["sqlite3", "sqlite"]],
]);

export function factsOf(name: string): ToolFacts {
  if (isTool(name)) return { name, ...TOOLS[name] };
  // The name is the repository's text, and goes into scripts.
  const plain = name.replace(/[^\w-]|^-/g, "_");
  const [program = plain, conda = plain] = RENAMED.get(name) ?? [];
  return {
    ...{ name: plain, packages: [conda], isOptional: true },
    probe: `${program} --version 2>/dev/null || ${program} version --client 2>/dev/null || ${program} version`,
    // Those of the package itself, and not of what it depends on.
    programs: `$(grep -ohP '"bin/\\K[\\w.+-]+(?=")' $prefix/conda-meta/${conda}-[0-9]*.json)`,
  };
}

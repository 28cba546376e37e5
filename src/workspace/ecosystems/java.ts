import { shellQuote } from "../../domain/text.ts";
import { TOOLCHAINS } from "../toolchains/tools.ts";
import { type Ecosystem, lineage, need, type ProjectFiles, type Recipe, wayUp } from "./ecosystem.ts";

// A base that does not compile is no failed setup: making it compile may be the task. Hence each `||` below.

const ENV = { JAVA_HOME: `${TOOLCHAINS}/jdk` };
const GRADLE_SETTINGS = /^settings\.gradle(\.kts)?$/;
const WRAPPER = "gradle/wrapper/gradle-wrapper.properties";
/** From which release on, as 100 × major + minor, Gradle runs on which Java. */
const GRADLE_JAVA = [
  { from: 901, min: 17, max: 99 },
  { from: 900, min: 17, max: 24 },
  { from: 805, min: 8, max: 21 },
  { from: 703, min: 8, max: 17 },
  { from: 500, min: 8, max: 11 },
  { from: 0, min: 8, max: 8 },
];

async function detectMaven(files: ProjectFiles): Promise<Recipe | undefined> {
  if (!files.has("pom.xml")) return undefined;
  // A module is built from the top, with the modules that it depends on.
  let root = files;
  for (const above of lineage(files).slice(1)) {
    const module = root.prefix.slice(above.prefix.length, -1);
    if ((await above.read("pom.xml")).includes(`<module>${module}</module>`)) root = above;
  }
  const up = wayUp(files, root);
  const scope = up && ` -f ${up}pom.xml -pl ${shellQuote(files.prefix.slice(root.prefix.length, -1))} -am`;
  const mvn = `${root.has("mvnw") ? `sh ${up || "./"}mvnw` : "mvn"} -B -ntp${scope}`;
  const release = /<(?:maven\.compiler\.(?:release|source)|java\.version)>(?:1\.)?(\d+)</.exec(
    await root.read("pom.xml"),
  );
  return {
    needs: [
      need("java", release ? `>=${release[1]}` : "*", "pom.xml"),
      ...(root.has("mvnw") ? [] : [{ ...need("maven", ">=3.9 <4", "preferred"), isPreference: true }]),
    ],
    install: `${mvn} -DskipTests test || ${mvn} validate`,
    test: `${mvn} test`,
    env: ENV,
  };
}

async function detectGradle(files: ProjectFiles): Promise<Recipe | undefined> {
  if (files.paths(/^(build|settings)\.gradle(\.kts)?$/).length === 0) return undefined;
  const root = lineage(files).find((each) => each.paths(GRADLE_SETTINGS).length > 0) ?? files;
  const hasWrapper = root.has("gradlew");
  const gradle = `${hasWrapper ? `bash ${wayUp(files, root) || "./"}gradlew` : "gradle"} --no-daemon`;
  const [, major = 99, minor = 0] = /gradle-(\d+)\.(\d+)/.exec(await root.read(WRAPPER)) ?? [];
  const { min = 17, max = 99 } = GRADLE_JAVA.find(({ from }) => Number(major) * 100 + Number(minor) >= from) ?? {};
  const builds = await root.readAll(root.paths(/^([^/]+\/)?build\.gradle(\.kts)?$/));
  const asked = Number(/(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)\)/.exec(builds.join("\n"))?.[1]);
  const java =
    asked >= min && asked <= max
      ? need("java", `${asked}`, "build.gradle")
      : need("java", `>=${min} <=${max}`, WRAPPER);
  return {
    needs: [java, ...(hasWrapper ? [] : [need("gradle")])],
    install: `${gradle} testClasses || ${gradle} help`,
    test: `${gradle} test`,
    env: ENV,
  };
}

export const JAVA_ECOSYSTEMS: Ecosystem[] = [
  { name: "maven", language: "java", manifests: /(^|\/)(pom\.xml|\.mvn\/.*)$/, detect: detectMaven },
  {
    name: "gradle",
    language: "java",
    manifests: /\.gradle(\.kts)?$|(^|\/)(gradle(-wrapper)?\.properties|gradle\.lockfile|[\w.-]+\.versions\.toml)$/,
    detect: detectGradle,
  },
];

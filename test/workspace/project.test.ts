import { expect, test } from "vitest";
import { Mirror } from "../../src/workspace/mirror.ts";
import { detectProject } from "../../src/workspace/project.ts";
import { condaRange } from "../../src/workspace/toolchains/sources.ts";
import { Tree } from "../../src/workspace/tree.ts";
import { initRepo } from "../support/repos.ts";
import { scratchFolder } from "../support/scratch.ts";

const manifest = (rest) => JSON.stringify({ scripts: { test: "jest" }, ...rest });
const PYTEST = { "tests/test_a.py": "def test_a(): pass" };

/** One repository, with a folder for each case: its files, a part of its setup command, and its test command. */
const CASES = {
  npm: [{ "package.json": `\uFEFF${manifest()}`, "package-lock.json": "{}" }, "npm ci", "npm test"],
  "npm-untested": [
    { "package.json": manifest({ scripts: { test: 'echo "Error: no test specified"' } }) },
    "npm install",
    undefined,
  ],
  pnpm: [{ "package.json": manifest(), "pnpm-lock.yaml": "lockfileVersion: '6.0'" }, "pnpm@8", "pnpm test"],
  "pnpm-pinned": [
    { "package.json": manifest({ packageManager: "pnpm@9.1.0+sha" }), "yarn.lock": "" },
    "'pnpm@9.1.0'",
    "pnpm test",
  ],
  yarn: [{ "package.json": manifest(), "yarn.lock": "" }, "yarn install --frozen-lockfile", "yarn test"],
  uv: [
    { "uv.lock": "", "pyproject.toml": "[dependency-groups]\ntest = []", ...PYTEST },
    "--group test",
    "python -m pytest",
  ],
  poetry: [{ "pyproject.toml": "[tool.poetry]", ...PYTEST }, "poetry install", "python -m pytest"],
  pip: [
    { "pyproject.toml": "[project.optional-dependencies]\ntests = []", ...PYTEST },
    "-e '.[tests]'",
    "python -m pytest",
  ],
  unittest: [
    { "requirements.txt": "", "tests/test_a.py": "import unittest" },
    "-r 'requirements.txt'",
    "python -m unittest discover -s 'tests'",
  ],
  django: [
    { "requirements.txt": "django", "manage.py": "", "app/tests.py": "" },
    "pip install",
    "python manage.py test",
  ],
  go: [{ "go.mod": "", "a_test.go": "", "package.json": "{}" }, "go mod download", "go test -count=1 ./..."],
  cargo: [{ "Cargo.toml": "" }, "cargo fetch", "cargo test --workspace"],
  maven: [{ "pom.xml": "" }, "mvn -B", "mvn -B -ntp test"],
  gradle: [{ "build.gradle.kts": "", gradlew: "" }, "./gradlew", "bash ./gradlew --no-daemon test"],
  "pnpm-workspace": [
    { "package.json": "{}", "pnpm-workspace.yaml": "packages: ['./libs/*']", "libs/a/package.json": manifest() },
    "pnpm install",
    "pnpm --recursive --no-bail test",
  ],
  "pnpm-workspace/libs/a": [{}, "(cd ../../ && pnpm install)", "pnpm test"],
  "maven-modules": [{ "pom.xml": "<module>core</module>", "core/pom.xml": "" }, "mvn -B", "mvn -B -ntp test"],
  "maven-modules/core": [{}, "-pl 'core' -am", "mvn -B -ntp -f ../pom.xml -pl 'core' -am test"],
  several: [
    { "api/go.mod": "", "api/a_test.go": "", "apps/web/package.json": manifest(), "examples/a/Cargo.toml": "" },
    "(cd './apps/web' || exit; npm install)",
    "failed=0; (cd './api' || exit; go test -count=1 ./...) || failed=1; (cd './apps/web' || exit; npm test) || failed=1; exit $failed",
  ],
  pythons: [
    { "a/setup.py": "", "a/test_a.py": "import pytest", "b/setup.py": "", "b/test_b.py": "import pytest" },
    "export VIRTUAL_ENV=/home/agent/.venv1",
    expect.stringMatching(/\.\/a.*pytest.*\.\/b.*\.venv1.*pytest/),
  ],
  make: [{ Makefile: "test := 1\r\nall check:\r\n\ttrue\r\n" }, "", "make check"],
};

/** Files, and the versions that they ask for. */
const PINS = {
  lts: [{ ".nvmrc": "# comment\nlts/Iron\n", "package.json": manifest({ engines: { node: ">=22" } }) }, { node: "20" }],
  "lts/inner": [{ ".node-version": "v22.1.0" }, { node: "22.1.0" }],
  engines: [
    { "package.json": manifest({ engines: { node: "^22" }, packageManager: "pnpm@11.0.0" }) },
    { node: "^22,>=22.13" },
  ],
  python: [{ "pyproject.toml": '[project]\nrequires-python = ">3.8, !=3.9.1,<4"' }, { python: ">=3.8 <4" }],
  asdf: [
    { ".tool-versions": "golang 1.23.4 # old\njava temurin-17.0.9+9\npython system\n", "go.mod": "go 1.22" },
    { go: "1.23.4,>=1.22", java: "17" },
  ],
  rust: [{ "rust-toolchain.toml": '[toolchain]\r\nchannel = "1.80.1"\r\n' }, { rust: "1.80.1" }],
  wrapper: [
    { "build.gradle": "", gradlew: "", "gradle/wrapper/gradle-wrapper.properties": "gradle-6.9.2-bin.zip" },
    { java: ">=8 <=11" },
  ],
  "go-container": [
    { ".devcontainer.json": '{ "image": "images.test/devcontainers/go:1-1.23-bookworm" }' },
    { go: "1.23" },
  ],
  "pinned-container": [{ ".devcontainer.json": '{ "image": "node:22-slim" }', ".nvmrc": "20" }, { node: "20" }],
  others: [
    { ".tool-versions": "ruby 3.3.0\nconstructor 1\npnpm 9\n", "package.json": manifest(), "pnpm-lock.yaml": "" },
    { node: "", ruby: "3.3.0", constructor: "1" },
  ],
  container: [{ ".devcontainer.json": '{ // "image": "old"\n "url": "http://x.test", "image": "team/dev:2" }' }, {}],
};

const files = Object.entries({ ...CASES, ...PINS }).flatMap(([folder, [own]]) =>
  Object.entries(own).map(([path, text]) => [`${folder}/${path}`, text]),
);
const mirror = new Mirror(
  scratchFolder(),
  { url: initRepo(scratchFolder(), Object.fromEntries(files)) },
  new AbortController().signal,
);
const tree = await Tree.of(mirror, (await mirror.fetchBase()).commit);

test.each(Object.keys(CASES))("detects %s", async (directory) => {
  const [, install, testCommand] = CASES[directory];
  const project = await detectProject(tree, { directory });
  expect([project.setup?.install ?? "", project.test]).toEqual([expect.stringContaining(install), testCommand]);
});

test("a directory that is absent is named", async () => {
  await expect(detectProject(tree, { directory: "absent" })).rejects.toThrow('no directory "absent"');
});

test.each(Object.keys(PINS))("reads the pins of %s", async (directory) => {
  const { wants } = (await detectProject(tree, { directory })).toolchains;
  const versions = wants.map(({ tool, pins }) => [tool, pins.map(({ version }) => version.replace(/ +/g, " ")).join()]);
  expect(Object.fromEntries(versions)).toEqual(PINS[directory][1]);
});

test("with no pin, Node and Python are at least the oldest that the repository's CI runs on", async () => {
  const url = initRepo(scratchFolder(), {
    ".github/workflows/release.yml": "      node-version: 24 # was 16\n      python-version: '3.13'",
    ".github/workflows/test.yml": 'node: [22.12.0, 24]\r\npython-version:\r\n  - "3.10"\r\n  - 3.9\r\nsteps: 11',
    ...{ "package.json": manifest(), "setup.py": "", ...PYTEST, "pinned/package.json": "{}", "pinned/.nvmrc": "18" },
  });
  const own = new Mirror(scratchFolder(), { url }, new AbortController().signal);
  const ownTree = await Tree.of(own, (await own.fetchBase()).commit);
  const pins = async (directory) =>
    (await detectProject(ownTree, { directory })).toolchains.wants.flatMap((want) => want.pins);
  const floor = { source: ".github/workflows/test.yml", isPreference: true };
  expect(await pins(".")).toMatchObject([
    { name: "node", version: ">=22", ...floor },
    { name: "python", version: ">=3.9", ...floor },
  ]);
  expect(await pins("pinned")).toMatchObject([{ version: "18" }]);
});

test("a dev container's image is used unless the job names one", async () => {
  const image = async (more) => (await detectProject(tree, { directory: "container", ...more })).devcontainer?.version;
  expect([await image(), await image({ sandbox: { image: "mine" } })]).toEqual(["team/dev:2", undefined]);
});

test("a custom setup gets the pinned package manager that it names", async () => {
  const { setup } = await detectProject(tree, { directory: "pnpm-pinned", setup: "pnpm install" });
  expect(setup.install).toMatch(/'pnpm@9.1.0'.*\npnpm install$/);
});

test("a range is put in conda's notation", () => {
  expect(condaRange("3.12 || 20.1.0")).toBe(">=3.12.0,<3.13.0a0|==20.1.0");
});

import { expect, test } from "vitest";
import { Mirror } from "../../src/workspace/mirror.ts";
import { detectProject } from "../../src/workspace/project.ts";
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
  make: [{ Makefile: "test := 1\r\nall check:\r\n\ttrue\r\n" }, "", "make check"],
};

const files = Object.entries(CASES).flatMap(([folder, [own]]) =>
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

import { parse } from "smol-toml";
import { shellQuote } from "../../domain/text.ts";
import { HOME } from "../../sandbox/layout.ts";
import type { Ecosystem, ProjectFiles, Recipe } from "./ecosystem.ts";

const MANIFESTS =
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|(uv|poetry)\.lock|(uv|poetry)\.toml|\.python-version|[\w.-]*(requirements|constraints)[\w./-]*\.(txt|in))$/;
const TEST_FILE = /(^|\/)(tests?(_\w+)?|\w+_test)\.py$/;
const TEST_REQUIREMENTS =
  /^([\w-]*(test|dev)[\w-]*requirements|requirements[\w/.-]*(test|dev)\w*|tests?\/requirements)\.txt$/;
const TEST_EXTRAS = ["test", "tests", "testing"];
const SAMPLED_TEST_FILES = 50;

/** One environment for every tool, outside the workspace and first on the sandbox's path. */
const VENV = `${HOME}/.venv`;
const NEW_VENV = `rm -rf ${VENV} && hash -r && python3 -m venv ${VENV} && hash -r`;
const COMMON = {
  env: { VIRTUAL_ENV: VENV, UV_PROJECT_ENVIRONMENT: VENV, UV_LINK_MODE: "copy" },
  registry: `python3 -c 'from pip._internal.models.index import PyPI as p; print(p.simple_url, "https://" + p.file_storage_domain)'`,
};

interface Pyproject {
  project?: { name?: string; "optional-dependencies"?: object };
  "build-system"?: object;
  "dependency-groups"?: object;
  tool?: { poetry?: object };
}

async function pyproject(files: ProjectFiles): Promise<Pyproject> {
  const text = await files.read("pyproject.toml");
  try {
    return parse(text);
  } catch {
    // Left to the installer, whose message about it is the better one.
    return { project: {} };
  }
}

/** The extras or groups that hold the test tools. */
function forTests(table: object = {}): string[] {
  const names = Object.keys(table);
  const named = names.filter((name) => TEST_EXTRAS.includes(name));
  return named.length > 0 ? named : names.filter((name) => name === "dev");
}

function provide(tool: string): string {
  const own = `${HOME}/.local/${tool}`;
  const install = `python3 -m venv ${own} && ${own}/bin/pip install -q ${tool} && mkdir -p ${HOME}/.local/bin`;
  return `{ command -v ${tool} >/dev/null || { ${install} && ln -s ${own}/bin/${tool} ${HOME}/.local/bin/; }; }`;
}

async function testCommand(files: ProjectFiles): Promise<string | undefined> {
  const tests = files.paths(TEST_FILE);
  if (tests.length === 0) return undefined;
  const settings = files.paths(/^(pyproject\.toml|setup\.(cfg|py)|tox\.ini|.*requirements.*\.txt)$/);
  const texts = await files.readAll([...settings, ...tests.slice(0, SAMPLED_TEST_FILES)]);
  const wantsPytest =
    files.paths(/(^|\/)(conftest\.py|pytest\.ini)$/).length > 0 ||
    texts.some((text) => /pytest|^(async )?def test/m.test(text));
  if (!wantsPytest && files.has("manage.py")) return "python manage.py test";
  // unittest only where it is sure to find every test: it passes when it finds none.
  const folders = new Set(tests.map((path) => path.replace(/\/?[^/]*$/, "")));
  const [folder] = folders;
  const isPlain = folders.size === 1 && tests.every((path) => /(^|\/)test\w*\.py$/.test(path));
  if (wantsPytest || !isPlain || !texts.some((text) => text.includes("unittest"))) return "python -m pytest";
  if (!folder) return "python -m unittest discover";
  return `python -m unittest discover -s ${shellQuote(folder)}${files.has(`${folder}/__init__.py`) ? " -t ." : ""}`;
}

async function recipe(files: ProjectFiles, steps: string[], pip: string, refresh?: string): Promise<Recipe> {
  const test = await testCommand(files);
  const runner = test?.endsWith("pytest")
    ? [`{ python -c 'import pytest' 2>/dev/null || ${pip} install pytest; }`]
    : [];
  return { ...COMMON, install: [...steps, ...runner].join(" && "), refresh, test };
}

async function detectUv(files: ProjectFiles): Promise<Recipe | undefined> {
  if (!files.has("uv.lock")) return undefined;
  const { project, "dependency-groups": groups } = await pyproject(files);
  const sync = [
    "uv sync --all-packages",
    ...forTests(project?.["optional-dependencies"]).map((name) => `--extra ${name}`),
    ...forTests(groups).map((name) => `--group ${name}`),
  ].join(" ");
  const local = (await files.read("uv.lock")).matchAll(
    /^name = "([\w.-]+)"\r?\n(?:version.*\r?\n)?source = \{ (?:editable|directory)/gm,
  );
  const rebuilt = [...local].map(([, name]) => `--reinstall-package ${name}`).join(" ");
  return recipe(
    files,
    [`rm -rf ${VENV}`, provide("uv"), sync],
    "uv pip",
    rebuilt ? `${sync} --inexact ${rebuilt}` : undefined,
  );
}

async function detectPoetry(files: ProjectFiles): Promise<Recipe | undefined> {
  if (!files.has("poetry.lock") && !(await pyproject(files)).tool?.poetry) return undefined;
  const steps = [provide("poetry"), NEW_VENV, "poetry install --no-interaction --no-root"];
  // An application that is no package cannot be installed, and needs no installing.
  const root = "{ poetry install --no-interaction --only-root || true; }";
  return { ...(await recipe(files, [...steps, root], "pip", root)), keep: ["poetry.lock"] };
}

async function detectPip(files: ProjectFiles): Promise<Recipe | undefined> {
  const { project, "build-system": backend, "dependency-groups": groups } = await pyproject(files);
  const isPackage = files.has("setup.py") || project !== undefined || backend !== undefined;
  const lists = [...files.paths(/^requirements\.txt$/), ...files.paths(TEST_REQUIREMENTS)];
  const hasOwnTests = files.paths(TEST_FILE).some((path) => /^(tests?\/)?[^/]+$/.test(path));
  if (!isPackage && lists.length === 0 && !hasOwnTests) return undefined;
  // pip only warns of an extra that setup.py lacks.
  const extras = project ? forTests(project["optional-dependencies"]) : TEST_EXTRAS;
  const targets = [
    ...lists.map((path) => `-r ${shellQuote(path)}`),
    ...(isPackage ? [`-e ${shellQuote(extras.length > 0 ? `.[${extras}]` : ".")}`] : []),
    ...forTests(groups).map((name) => `--group ${name}`),
  ];
  const steps = [
    NEW_VENV,
    ...(forTests(groups).length > 0 ? ["pip install -q 'pip>=25.1'"] : []),
    ...(targets.length > 0 ? [`pip install ${targets.join(" ")}`] : []),
  ];
  const hasLocalPaths = (await files.readAll(lists)).some((text) => /^(-e +)?(\.|file:)/m.test(text));
  const refresh = hasLocalPaths ? steps.at(-1) : isPackage ? "pip install -q --no-deps -e ." : undefined;
  return recipe(files, steps, "pip", refresh);
}

export const PYTHON_ECOSYSTEMS: Ecosystem[] = Object.entries({
  uv: detectUv,
  poetry: detectPoetry,
  pip: detectPip,
}).map(([name, detect]) => ({ name, language: "python", manifests: MANIFESTS, detect }));

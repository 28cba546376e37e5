import { parse } from "smol-toml";
import { shellQuote } from "../../domain/text.ts";
import { HOME } from "../../sandbox/layout.ts";
import { releaseOf } from "../toolchains/pins.ts";
import { type Ecosystem, lineage, need, type ProjectFiles, type Recipe } from "./ecosystem.ts";

const MANIFESTS =
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|(uv|poetry)\.lock|(uv|poetry)\.toml|[\w.-]*(requirements|constraints)[\w./-]*\.(txt|in))$/;
const TEST_FILE = /(^|\/)(tests?(_\w+)?|\w+_test)\.py$/;
const TEST_REQUIREMENTS =
  /^([\w-]*(test|dev)[\w-]*requirements|requirements[\w/.-]*(test|dev)\w*|tests?\/requirements)\.txt$/;
const TEST_EXTRAS = ["test", "tests", "testing"];
const SAMPLED_TEST_FILES = 50;

/** One environment for every tool, outside the workspace and first on the sandbox's path. */
const VENV = `${HOME}/.venv`;
const NO_VENV = "rm -rf $VIRTUAL_ENV && hash -r";
const NEW_VENV = "python3 -m venv $VIRTUAL_ENV && hash -r";
/** The build backend, kept apart from the project's own packages, so that no checkout has to download it again. */
const BACKEND = "$VIRTUAL_ENV/backend";
const COMMON = {
  env: { VIRTUAL_ENV: VENV, UV_PROJECT_ENVIRONMENT: VENV, UV_LINK_MODE: "copy", UV_PYTHON_DOWNLOADS: "never" },
  registry: `echo $PIP_INDEX_URL $PIP_EXTRA_INDEX_URL $UV_DEFAULT_INDEX; python3 -c 'from pip._internal.models.index import PyPI as p; print(p.simple_url, "https://" + p.file_storage_domain)'`,
};

/** Starts the commands of a repository's further Python projects, whose dependencies may not get along with the first's. */
export function ownEnvironment(index: number): string {
  const venv = `${VENV}${index}`;
  return `export VIRTUAL_ENV=${venv} UV_PROJECT_ENVIRONMENT=${venv} PATH=${venv}/bin:\${PATH#${VENV}/bin:}; `;
}

const EDITABLE = "pip install -q --no-deps -e .";
/** A backend that wants more than it declared gets the slow, isolated build. */
const REINSTALL = `{ PYTHONPATH=${BACKEND} PATH=$PATH:${BACKEND}/bin ${EDITABLE} --no-build-isolation >/dev/null 2>&1 || ${EDITABLE}; }`;

interface Pyproject {
  project?: { name?: string; "requires-python"?: unknown; "optional-dependencies"?: object };
  "build-system"?: { requires?: unknown };
  "dependency-groups"?: object;
  tool?: { poetry?: { dependencies?: { python?: unknown } }; uv?: { workspace?: object } };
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

/** Makes a recipe install its tool first, in the release that is pinned if one is. */
async function withTool(tool: string, files: ProjectFiles, made: Recipe): Promise<Recipe> {
  const pin = await releaseOf(tool, files);
  const own = `${HOME}/.local/${tool}`;
  const install = [
    `python3 -m venv --clear ${own} && ${own}/bin/pip install -q ${tool}${pin ? `==${pin.version}` : ""}`,
    `mkdir -p ${HOME}/.local/bin && ln -sf ${own}/bin/${tool} ${HOME}/.local/bin/ && hash -r`,
  ];
  const provide = `{ ${tool} --version 2>/dev/null | grep -q${pin ? `wF ${pin.version}` : " ."} || { ${install.join(" && ")}; }; }`;
  const needs = [...made.needs, ...(pin ? [pin] : [])];
  return { ...made, needs, provide, install: `${NO_VENV} && ${provide} && ${made.install}` };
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
  const { project, tool } = await pyproject(files);
  const needs = [
    need("python", asRange(project?.["requires-python"] ?? tool?.poetry?.dependencies?.python), "pyproject.toml"),
  ];
  return { ...COMMON, needs, install: [...steps, ...runner].join(" && "), refresh, test };
}

/** Python's notation for versions in npm's. Exclusions are left to the installer. */
function asRange(specifier: unknown): string | undefined {
  if (typeof specifier !== "string") return undefined;
  const range = specifier
    .replace(/!=[^,]*/g, "")
    .replace(/~=\s*(\d+\.\d+\.)/g, "~$1")
    .replace(/~=/g, "^")
    // ">3.8" admits 3.8.1 in Python, and only 3.9 in npm.
    .replace(/>\s*(\d+(\.\d+)?)(?![\d.])/g, ">=$1")
    .replace(/={2,}|,/g, " ")
    .trim();
  return /^[\d.<>=^~*| ]+$/.test(range) ? range : undefined;
}

async function detectUv(files: ProjectFiles): Promise<Recipe | undefined> {
  const root = lineage(files).find((each) => each.has("uv.lock"));
  if (!root || !files.has("pyproject.toml")) return undefined;
  if (root !== files && !(await pyproject(root)).tool?.uv?.workspace) return undefined;
  const { project, "dependency-groups": groups } = await pyproject(files);
  const sync = [
    `uv sync --python "$(command -v python3)"${root === files ? " --all-packages" : ""}`,
    ...forTests(project?.["optional-dependencies"]).map((name) => `--extra ${name}`),
    ...forTests(groups).map((name) => `--group ${name}`),
  ].join(" ");
  const local = (await root.read("uv.lock")).matchAll(
    /^name = "([\w.-]+)"\r?\n(?:version.*\r?\n)?source = \{ (?:editable|directory)/gm,
  );
  const rebuilt = [...local].map(([, name]) => `--reinstall-package ${name}`).join(" ");
  const refresh = rebuilt ? `${sync} --inexact ${rebuilt}` : undefined;
  return withTool("uv", files, await recipe(files, [sync], "uv pip", refresh));
}

async function detectPoetry(files: ProjectFiles): Promise<Recipe | undefined> {
  if (!files.has("poetry.lock") && !(await pyproject(files)).tool?.poetry) return undefined;
  const steps = [NEW_VENV, "poetry install --no-interaction --no-root"];
  // An application that is no package cannot be installed, and needs no installing.
  const root = "{ poetry install --no-interaction --only-root || true; }";
  return withTool("poetry", files, { ...(await recipe(files, [...steps, root], "pip", root)), keep: ["poetry.lock"] });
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
    NO_VENV,
    NEW_VENV,
    ...(forTests(groups).length > 0 ? ["pip install -q 'pip>=25.1'"] : []),
    ...(targets.length > 0 ? [`pip install ${targets.join(" ")}`] : []),
  ];
  const hasLocalPaths = (await files.readAll(lists)).some((text) => /^(-e +)?(\.|file:)/m.test(text));
  if (hasLocalPaths || !isPackage) return recipe(files, steps, "pip", hasLocalPaths ? steps.at(-1) : undefined);
  return recipe(files, [...steps, keepBackend(backend?.requires)], "pip", REINSTALL);
}

function keepBackend(requires: unknown): string {
  const named = Array.isArray(requires) ? requires.map(String) : ["setuptools"];
  // It is asked for only during a build.
  const later = named.some((name) => /^(hatchling|pdm)/.test(name)) ? ["editables"] : [];
  return `{ pip install -q --target ${BACKEND} ${[...named, ...later].map(shellQuote).join(" ")} >/dev/null 2>&1 || true; }`;
}

export const PYTHON_ECOSYSTEMS: Ecosystem[] = Object.entries({
  uv: detectUv,
  poetry: detectPoetry,
  pip: detectPip,
}).map(([name, detect]) => ({ name, language: "python", manifests: MANIFESTS, detect }));

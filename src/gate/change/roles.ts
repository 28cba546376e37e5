import type { Tree } from "../../workspace/tree.ts";
import type { FileDiff } from "./diff.ts";
import { expectedData } from "./expected-data.ts";
import { importsOfBase, importsOfChange, isImportedBy, MODULE } from "./imports.ts";
import { PRODUCT, type Reach } from "./reach.ts";

/** `test` says what is right, `harness` decides what runs and how, and `manifest` what is installed. */
export type Role = "source" | "test" | "harness" | "manifest";

export interface ChangedFile extends FileDiff {
  role: Role;
}

function anyOf(...patterns: string[]): RegExp {
  return new RegExp(`(^|/)(${patterns.join("|")})$`);
}

export const LOCKFILE = anyOf(
  String.raw`[^/]+\.lock(file|b)?|[^/]+-lock\.(json|yaml)|npm-shrinkwrap\.json|go\.(work\.)?sum`,
);

const MANIFEST = anyOf(
  String.raw`package\.json|pnpm-workspace\.yaml|[^/]+\.(tgz|whl)`,
  String.raw`pyproject\.toml|setup\.(py|cfg)|Pipfile|[\w.-]*(requirements|constraints)[\w./-]*\.(txt|in)`,
  String.raw`go\.(mod|work)|Cargo\.toml|pom\.xml|[^/]+\.gradle(\.kts)?|Gemfile|composer\.json`,
);

const TOOLS =
  "vitest|vite|jest|mocha|ava|karma|playwright|cypress|babel|eslint|prettier|stylelint|xo|tap|nyc|c8|wdio|web-test-runner";
const HARNESS = anyOf(
  String.raw`(GNUm|[Mm])akefile|[^/]+\.mk|[Jj]ustfile|Taskfile\.ya?ml|Rakefile|(Grunt|gulp)file\.\w+|(mvn|gradle)w|gradle\.properties`,
  String.raw`(${TOOLS})(\.[\w-]+)*[.-](config|conf|workspace|projects|setup|preset)(\.[\w-]+)*\.\w+`,
  String.raw`[tj]sconfig[\w.-]*\.json|(biome|deno|turbo|nx|jasmine|pyrightconfig)\.jsonc?|bunfig\.toml|mocha\.opts|node\.config\.json`,
  // Most tools keep their settings in a file of this shape.
  String.raw`\.[\w-]+rc(\.\w+)?|\.(eslint|prettier|stylelint)ignore|\.pnpmfile\.cjs|\.env\.test[\w.]*|\.(nvm|node-version|python-version|tool-versions)`,
  String.raw`conftest\.py|\.?(pytest|tox|mypy)\.(ini|toml)|noxfile\.py|\.?ruff\.toml|\.flake8|pylintrc|pip\.conf|(uv|poetry)\.toml`,
  String.raw`\.golangci\.\w+|staticcheck\.conf|\.?(clippy|rustfmt)\.toml|rust-toolchain(\.toml)?|phpunit\.xml(\.dist)?|\.rspec`,
  String.raw`(\.cargo|\.mvn|\.yarn/(releases|plugins)|node_modules|\.venv)/.*`,
  // Python loads these by their name alone.
  String.raw`(site|user)customize(\.py|/.*)|[^/]+\.pth|[^/]+\.(dist|egg)-info/entry_points\.txt`,
);

/** A new module of such a name at the top of a Python project is imported in place of the runner's own. */
const SHADOW =
  /^(src\/)?(_?pytest|unittest|doctest|pluggy|py|iniconfig|coverage|nose2?|tox|mypy|flake8|ruff)(\.pyc?$|\/)/;

const TEST = anyOf(
  String.raw`([\w.-]+[_-])?([Tt]ests?|specs?)/.*|(e2e|cypress|testdata|test[_-]\w+|testutils?|testhelpers?|goldens?|expected|fixture)/.*`,
  "(__)?(tests|mocks|fixtures|snapshots)(__)?/.*",
  String.raw`[^/]+[._-](tests?|spec|test-d|e2e|cy)\.\w+|tests?([._-][^/]*)?\.\w+|[^/]+(Tests?|IT)\.(java|kt|scala|cs|php|swift)`,
  String.raw`[^/]+\.(snap|snapshot|golden|expected|ambr|bats)|expected([._-][^/]*)?|([\w-]+[._-])?(test)?(cases|vectors|expected|expectations|golden|fixtures?)\.(jsonl?|ya?ml|[ct]sv|txt|xml)|test([Uu]til|[Hh]elper|[Ss]etup)s?\.\w+|setupTests\.\w+`,
);

const DATA = /\.(json[l5c]?|ya?ml|[ct]sv|txt|xml|toml|html?|svg|out|dat|bin|log|sql|png)$/;
const MAX_DOUBTFUL = 100;
const PROSE = /\.(md|rst|adoc)$|(^|\/)\.git(hub|ea|lab)\//;
const RUNNER_SCRIPT = /(^|\/)(\.?ci|scripts?|tools?|hack|bin)\/|(^|\/)(run|build|lint|setup)[^/]*$/;
/** A file that keeps its tests beside the code that they test is still source. */
const INLINE_TESTS = /^ *>>> |import\.meta\.vitest|#\[cfg\(test\)\]/m;
const HELPER_NAME = /(assert|expect|helper|support|matcher|harness|verify|check|testing)[^/]*(\/[^/]*)?$/i;
const TEST_LIBRARY = /["'](node:test|vitest|chai|@jest\/globals|testing)["']|^(import|from) (pytest|unittest)\b/m;
const ASSERT_MODULE = /["'](node:)?assert(\/strict)?["']/;
/** Other names, such as `ab-test.js` or `spec/`, are also given to parts of a product. */
const SURELY_TEST =
  /(^|\/)(__)?(tests?|mocks|fixtures|snapshots|testdata|e2e|cypress)(__)?\/|\.(test|spec)\.\w+$|_test\.go$|test[_-]?(util|helper|setup)/i;
const BESIDE_PRODUCT = /(^|\/)(\.[^/]+|ci|scripts?|tools?|hack|dev|docs?|examples?|bench\w*)\/|\.(stories|bench)\./;
const SETUP_SETTING =
  /\b(setupFiles\w*|globalSetup|globalTeardown|require|testEnvironment|runner)["']?\s*:\s*(\[[^\]]*\]|["'][^"'\n]+)/g;

export function isNamedAsTest(path: string): boolean {
  return TEST.test(path);
}

export function isNamedAsHarness(path: string): boolean {
  return HARNESS.test(path);
}

interface RoleEvidence {
  directory: string;
  baseTree: Tree;
  reach: Reach;
  /** The files in which the runners found tests. */
  testFiles: Set<string>;
}

/** By what the base's checks run and load, then by name, then by content and by who imports it. */
export async function withRoles(files: FileDiff[], evidence: RoleEvidence): Promise<ChangedFile[]> {
  const { directory, baseTree, reach, testFiles } = evidence;
  const prefix = directory === "." ? "" : `${directory}/`;
  const settings = await baseTree.readAll(baseTree.paths(/(^|\/)((vitest|vite|jest)\.config\.\w+|\.mocharc\.\w+)$/));
  const setupNames = settings.flatMap((text) => text?.match(SETUP_SETTING) ?? []).join("\n");

  // The job's own directory may lie under a folder that is named like tests.
  const localOf = (path: string): string => (path.startsWith(prefix) ? path.slice(prefix.length) : path);
  const isTest = (path: string): boolean => testFiles.has(path) || TEST.test(localOf(path));
  const isProduct = (path: string): boolean =>
    !isTest(path) &&
    !reach.files.has(path) &&
    ![HARNESS, HELPER_NAME, BESIDE_PRODUCT].some((kind) => kind.test(localOf(path)));

  /** Only who imports such a file can tell whether it is a part of the product or of its tests. */
  function isInDoubt({ path, before, after }: FileDiff): boolean {
    if (!MODULE.test(path) || testFiles.has(path) || SURELY_TEST.test(localOf(path))) return false;
    return isTest(path) || TEST_LIBRARY.test((before ?? after)?.text ?? "") || ASSERT_MODULE.test(before?.text ?? "");
  }
  const doubtful = new Set(files.filter(isInDoubt).slice(0, MAX_DOUBTFUL));
  // The change has no say in what an existing file is.
  const oldImports = [...doubtful].some(({ before }) => before) ? await importsOfBase(baseTree) : new Map();
  const newImports = importsOfChange(doubtful.size > 0 ? files : []);

  function roleOf(file: FileDiff): Role {
    const { path, before, after } = file;
    const local = localOf(path);
    const imports = before ? oldImports : newImports;
    const text = (before ?? after)?.text ?? "";
    if (HARNESS.test(local) || (!before && SHADOW.test(local) && !isPackageOfBase(local))) return "harness";
    if (reach.files.has(path)) return RUNNER_SCRIPT.test(local) ? "harness" : "test";
    if (setupNames.includes(`/${local}`) || setupNames.includes(`"${local}`) || setupNames.includes(`'${local}`))
      return "harness";
    if (doubtful.has(file) && isImportedBy(isProduct, path, imports)) return "source";
    if (TEST.test(local) && !/requirements[^/]*$/.test(local)) return /^\.git/.test(local) ? "source" : "test";
    if (MANIFEST.test(local) || LOCKFILE.test(local)) return "manifest";
    if (PROSE.test(local) || INLINE_TESTS.test(text)) return "source";
    const asserts = TEST_LIBRARY.test(text) || ASSERT_MODULE.test(text);
    if (testFiles.has(path) || (before && asserts && HELPER_NAME.test(local))) return "test";
    const mayBeHelper = HELPER_NAME.test(local) || (local.includes("/") && !PRODUCT.test(local));
    return mayBeHelper && doubtful.has(file) && isImportedBy(isTest, path, imports) ? "test" : "source";
  }

  function isPackageOfBase(local: string): boolean {
    return baseTree.entries.has(`${prefix}${SHADOW.exec(local)?.[0]}__init__.py`);
  }

  const changed = files.map((file) => ({ ...file, role: roleOf(file) }));
  const data = changed.flatMap(({ role, path, before }) =>
    role === "source" && before && DATA.test(path) ? path : [],
  );
  const judges = { paths: [...testFiles, ...reach.files], scripts: reach.scripts };
  const expected = await expectedData(data, baseTree, judges, isProduct);
  return changed.map((file) => (expected.has(file.path) ? { ...file, role: "test" } : file));
}

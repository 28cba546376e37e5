import { isDeepStrictEqual } from "node:util";
import { parse, stringify } from "smol-toml";

type Table = Record<string, unknown>;

/** Gives `product` with the parts that steer or hold tests as `judge` has them. Either may be empty. */
type Blend = (product: string, judge: string) => string;

// Both lists name what belongs to the product, so that the settings of a tool we never heard of count as harness.
const PACKAGE_FIELDS =
  /^(\w*[dD]ependencies(Meta)?|overrides|resolutions|pnpm|workspaces|name|version|private|type|main|module|browser|exports|imports|bin|files|types|typings|typesVersions|sideEffects|engines|os|cpu|description|keywords|author|contributors|maintainers|license|homepage|repository|bugs|funding|publishConfig)$/;
const PACKAGING_TOOLS = /^(poetry|uv|setuptools.*|hatch|pdm|flit|maturin|scikit-build|versioneer)$/;

const RUST_TESTS = /^#\[cfg\(test\)\]\s*mod \w+ \{\r?\n[\s\S]*?(^\}|(?![\s\S]))/gm;
const SECTION = /^(?=\[)/m;
const PACKAGING_SECTION = /^\[(metadata|options)/;

const BLENDS: [RegExp, Blend][] = [
  [/(^|\/)package\.json$/, blendPackage],
  [/(^|\/)pyproject\.toml$/, blendPyproject],
  [/(^|\/)setup\.cfg$/, blendSetupCfg],
  [/\.rs$/, blendRust],
];

/** For the kinds of file that hold both a part of the product and a part of what judges it. */
export function blendFor(path: string): Blend | undefined {
  return BLENDS.find(([pattern]) => pattern.test(path))?.[1];
}

export function parseJson(text: string): Table | undefined {
  try {
    return Object(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function blendTables(product: unknown, judge: unknown, productKeys: RegExp): Table {
  return Object.fromEntries([
    ...Object.entries(product ?? {}).filter(([key]) => productKeys.test(key)),
    ...Object.entries(judge ?? {}).filter(([key]) => !productKeys.test(key)),
  ]);
}

/** The text that already says it, if either does. An untouched manifest needs no new install. */
function textOf(blend: Table, texts: string[], read: (text: string) => unknown): string | undefined {
  const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));
  return texts.find((text) => text && isDeepStrictEqual(plain(read(text)), plain(blend)));
}

function blendPackage(product: string, judge: string): string {
  const own = parseJson(product);
  if (!own) return judge || product;
  const blend = blendTables(own, parseJson(judge), PACKAGE_FIELDS);
  return textOf(blend, [product, judge], parseJson) ?? `${JSON.stringify(blend, null, 2)}\n`;
}

function blendPyproject(product: string, judge: string): string {
  try {
    const { tool, ...rest } = parse(product);
    const tools = blendTables(tool, parse(judge).tool, PACKAGING_TOOLS);
    const blend = Object.keys(tools).length > 0 ? { ...rest, tool: tools } : rest;
    return textOf(blend, [product, judge], parse) ?? stringify(blend);
  } catch {
    return judge || product;
  }
}

function blendSetupCfg(product: string, judge: string): string {
  const sections = (text: string, isPackaging: boolean): string =>
    text
      .split(SECTION)
      .flatMap((section) => (PACKAGING_SECTION.test(section) === isPackaging && section.trim()) || [])
      .join("\n\n");
  if (sections(product, false) === sections(judge, false)) return product;
  return `${sections(product, true)}\n\n${sections(judge, false)}\n`;
}

function blendRust(product: string, judge: string): string {
  const testsOf = (text: string): string => text.match(RUST_TESTS)?.join("\n\n") ?? "";
  return testsOf(product) === testsOf(judge) ? product : `${product.replace(RUST_TESTS, "")}\n${testsOf(judge)}\n`;
}

import { posix } from "node:path";
import { GitError } from "../../workspace/git.ts";
import type { Tree } from "../../workspace/tree.ts";
import { assertionsIn, linesByTest, STRENGTH } from "./assertions.ts";

const MAX_FILES = 500;
const MAX_TEST_BYTES = 500_000;
const CODE_FILES = [
  "*.js",
  "*.[cm]js",
  "*.jsx",
  "*.ts",
  "*.[cm]ts",
  "*.tsx",
  "*.py",
  "*.go",
  "*.rs",
  "*.java",
  "*.rb",
  "*.sh",
  "*.html",
  "*.vue",
];
/** Calls that only fetch, decode or rearrange data. Any other is taken to be the code under test. */
const PLUMBING =
  /\b((JSON|json|ya?ml|YAML|csv|toml\w*|strings|bytes|filepath|path|os|Object)\.\w+|\w*[rR]ead\w*|load\w*|require|import|open|join|resolve|Path|URL|\w*([dD]ir|[gG]lob)\w*|each|forEach|map|filter|items|keys|values|get|split\w*|r?strip|trim\w*|toString|[sS]tr(ing)?|int|float|Number|list|dict|[sS]et|sort(ed)?|len|zip|enumerate|(to)?(lower|upper|LowerCase|UpperCase)|parametrize|for|of|in|async|function) ?\(/g;
const LISTING = /(read|list|iter|scan)_?dir|glob\w*\(|walk\w*\(|\w\/\*/i;
const BINDINGS = [
  /^(?:const|let|var|import) (.+?)(?: =| from) /,
  /^([\w, ]+) :?= /,
  /\bfor ?\(?(?:const|let)?(.+?) (?:of|in|:= range) /,
  /\bas (\w+)/,
  /&(\w+)\)/,
  /\(([\w, [\]{}]+)\) =>/,
  /\b(\w+) =>/,
  /parametrize\(\s*(["'].*?["'])/,
];

/**
 * Of these data files, those that hold what the base's tests expect: a test compares its code's result with them, and
 * the product never names them. A file that a test only validates is the product's own.
 */
export async function expectedData(
  paths: string[],
  tree: Tree,
  judges: { paths: string[]; scripts: string[] },
  isProduct: (path: string) => boolean,
): Promise<Set<string>> {
  const found = new Set<string>();
  if (paths.length === 0) return found;
  const small = judges.paths.filter((path) => (tree.entries.get(path)?.bytes ?? 0) < MAX_TEST_BYTES);
  const texts = [...judges.scripts, ...(await tree.readAll(small.slice(0, MAX_FILES)))];
  const verdicts = new Map<string, boolean>();
  const isExpected = async (name: string): Promise<boolean> => {
    const isCompared = (): boolean => texts.some((text) => text?.includes(name) && comparesWith(name, text));
    if (!verdicts.has(name)) verdicts.set(name, isCompared() && !(await filesNaming(name, tree)).some(isProduct));
    return verdicts.get(name) === true;
  };
  // A test may also go through a whole folder.
  const listings = texts.flatMap((text) => text?.split("\n").filter((line) => LISTING.test(line)) ?? []).join("\n");
  for (const path of paths.slice(0, MAX_FILES)) {
    const [file, folder] = [posix.basename(path), posix.basename(posix.dirname(path))];
    const name = texts.some((text) => text?.includes(file)) ? file : listings.includes(folder) ? folder : "";
    if (/^[\w.-]{3,}$/.test(name) && (await isExpected(name))) found.add(path);
  }
  return found;
}

function comparesWith(name: string, test: string): boolean {
  const inPath = new RegExp(`["'\`/ ]${name.replaceAll(".", "\\.")}(["'\`/ ;)]|$)`);
  const lines = test.split("\n").map((line) => line.slice(0, 1000).trim());
  if (lines.some((line) => inPath.test(/\b(?:diff|cmp)( .*)/.exec(line)?.[1]?.replace(/<\(.*\)|[>|&;].*/g, "") ?? "")))
    return true;

  const [data, results] = [new Set<string>(), new Set<string>()];
  const wordsOf = (code: string): string[] => code.replace(/"[^"]*"|'[^']*'/g, "").match(/(?<![\w.])[a-z_]\w*/gi) ?? [];
  const isResult = (code: string): boolean =>
    /\w\(/.test(code.replace(PLUMBING, " ")) || wordsOf(code).some((word) => results.has(word));
  const isData = (code: string): boolean =>
    !isResult(code) && ((inPath.test(code) && /["'`]/.test(code)) || wordsOf(code).some((word) => data.has(word)));
  for (const line of lines) {
    const [whole, names] = BINDINGS.map((pattern) => pattern.exec(line)).find(Boolean) ?? [];
    if (!whole || /^(test|it|describe)\(/.test(line)) continue;
    const source = line.replace(whole, " ").replace(/\b(expect|assert).*/, "");
    const kind = isData(source) ? data : isResult(source) ? results : undefined;
    for (const each of names?.match(/\w+/g) ?? []) {
      for (const set of [data, results]) set === kind ? set.add(each) : set.delete(each);
    }
  }
  return assertionsIn(linesByTest(test)).some(
    ({ operands, strength }) => strength === STRENGTH.value && operands.some(isData) && operands.some(isResult),
  );
}

async function filesNaming(name: string, { mirror, commit }: Tree): Promise<string[]> {
  const args = ["grep", "-lzwF", "-e", name.replace(/(?<=.)\.\w+$/, ""), commit, "--", ...CODE_FILES];
  // It also fails when it finds nothing.
  const listing = await mirror.text(args).catch((error) => (error instanceof GitError ? "" : Promise.reject(error)));
  return listing.split("\0").flatMap((entry) => entry.slice(commit.length + 1) || []);
}

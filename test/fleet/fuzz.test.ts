import * as fc from "fast-check";
import { test } from "vitest";
import { Config } from "../../src/domain/config.ts";
import { InputError } from "../../src/domain/errors.ts";
import { ForgeConfig } from "../../src/domain/forge.ts";
import { JobRequest, RepoFile } from "../../src/domain/job.ts";
import { parseInput } from "../../src/domain/parse.ts";
import { parseYaml } from "../../src/domain/parse-yaml.ts";
import { locateRepo } from "../../src/domain/repo.ts";
import { detectProject } from "../../src/workspace/project.ts";

/** Text glued together from a format's own pieces gets much further into a parser than noise does. */
const textOf = (...pieces) =>
  fc
    .array(
      fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: "binary", maxLength: 2 })),
      { maxLength: 9 },
    )
    .map((parts) => parts.join(""));

/** A parser may refuse its input with a message for the user, and may fail in no other way. */
function neverCrashes(input, numRuns, parse) {
  const property = fc.property(input, async (value) => {
    try {
      await parse(value);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  });
  return fc.assert(property, { seed: 5, numRuns });
}

test("any repository name is located or refused", () => {
  const start = fc.constantFrom(
    "",
    "/",
    "https://",
    "file://",
    "FILE://",
    "ssh://",
    "git@",
    "acme/",
    "https://github.com/",
  );
  const rest = textOf(
    "acme",
    "github.com",
    "/",
    ":",
    "@",
    ".git",
    "..",
    "%",
    "%2F",
    "[",
    "]",
    "-",
    "22",
    "?",
    "#",
    "\\",
  );
  const forges = { github: ForgeConfig.parse({}) };
  return neverCrashes(fc.tuple(start, rest), 3000, (parts) =>
    locateRepo(parseInput(JobRequest, { repo: parts.join(""), task: "A task" }).repo, forges),
  );
});

test("any config or repository file is read or refused", () => {
  const keys = ["test", "env", "gate", "checks", "providers", "repos", "__proto__", "constructor", "<<"].map(
    (key) => `${key}: `,
  );
  const yaml = textOf(
    ...keys,
    "\n",
    "\r\n  ",
    "\t",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "&a ",
    "*a",
    "!!binary ",
    "? ",
    "---\n",
    "'",
    "1",
    "null",
    "\uFEFF",
  );
  return neverCrashes(fc.tuple(fc.constantFrom(Config, RepoFile), yaml), 2000, ([schema, text]) =>
    parseYaml(schema, text, "file"),
  );
});

test("detection survives any manifest", () => {
  const keyed = (...keys) =>
    fc.dictionary(
      fc.constantFrom(...keys),
      fc.oneof(
        fc.jsonValue({ maxDepth: 1 }),
        fc.dictionary(fc.constantFrom("test", "prepare"), fc.jsonValue({ maxDepth: 1 })),
      ),
    );
  const json = fc
    .oneof(keyed("scripts", "packageManager", "workspaces"), fc.jsonValue({ maxDepth: 1 }))
    .map((value) => JSON.stringify(value));
  const tables = [
    "project",
    "project.optional-dependencies",
    "dependency-groups",
    "tool",
    "tool.poetry",
    "tool.uv",
    "build-system",
  ];
  const line = fc.tuple(
    fc.constantFrom(
      "test",
      "dev",
      "project",
      "tool",
      "poetry",
      "dependency-groups",
      "optional-dependencies",
      "dependencies",
    ),
    fc.constantFrom("1", "true", '"pytest"', "[]", "[1]", "[{}]", "{}", "{ test = 1 }", "2027-01-01", "["),
  );
  const toml = fc
    .array(
      fc.oneof(
        fc.constantFrom(...tables).map((name) => `[${name}]`),
        line.map((pair) => pair.join(" = ")),
      ),
      { maxLength: 4 },
    )
    .map((lines) => lines.join("\n"));
  const other = textOf(
    "lockfileVersion: ",
    "'",
    "9",
    "test",
    ":",
    "\n",
    "-e .",
    "source = { editable = ",
    '"',
    "pytest",
  );
  const others = [
    "pnpm-lock.yaml",
    "yarn.lock",
    "uv.lock",
    "poetry.lock",
    "requirements.txt",
    "Makefile",
    "tests/test_a.py",
  ];
  const files = fc.record(
    {
      "package.json": json,
      "a/package.json": json,
      "pyproject.toml": toml,
      ...Object.fromEntries(others.map((name) => [name, other])),
    },
    { requiredKeys: [] },
  );
  return neverCrashes(files, 1000, (texts) => {
    const tree = {
      entries: new Map(Object.entries(texts)),
      readAll: async (paths) => paths.map((path) => texts[path]),
    };
    return detectProject(tree, { directory: "." });
  });
});

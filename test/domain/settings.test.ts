import { describe, expect, test } from "vitest";
import { Config } from "../../src/domain/config.ts";
import { BranchName } from "../../src/domain/fields.ts";
import { JobRequest, RepoFile } from "../../src/domain/job.ts";
import { parseYaml } from "../../src/domain/parse-yaml.ts";
import { locateRepo, mayBorrowCredential, RepoName } from "../../src/domain/repo.ts";
import { resolveSettings } from "../../src/domain/settings.ts";

const forges = { github: {} };

function resolve(config, job = {}, repoFile = {}) {
  const parsed = Config.parse({ forges, ...config });
  const request = JobRequest.parse({ repo: "Acme/billing-api", task: "Do it.", ...job });
  return resolveSettings(request, locateRepo(request.repo, parsed.forges), parsed, RepoFile.parse(repoFile));
}

describe("settings", () => {
  test("come from the job, the operator's repos, the repository and the defaults, in that order", () => {
    const layer = (from, ...keys) => ({ env: Object.fromEntries(keys.map((key) => [key, from])) });
    const repos = { "acme/billing-*": layer("repos", "A", "B"), "acme/web": layer("other", "A", "B", "C") };
    const { env } = resolve(
      { repos, defaults: layer("defaults", "A", "B", "C", "D") },
      layer("job", "A"),
      layer("file", "A", "B", "C"),
    );
    expect(env).toEqual({ A: "job", B: "repos", C: "file", D: "defaults" });
  });

  test("are lowered to a ceiling, unless the job itself asks for more", () => {
    const ceilings = { limits: { costUsd: 1, tokens: 9 } };
    expect(resolve({ ceilings }).limits).toEqual({ steps: 150, minutes: 45, costUsd: 1, tokens: 9 });
    expect(() => resolve({ ceilings }, { limits: { costUsd: 2 } })).toThrow("ceiling of 1");
  });

  test("let only the operator name a private host or permit full access", () => {
    const settings = resolve(
      { defaults: { sandbox: { allowHosts: ["DB.internal"] } } },
      { sandbox: { allowHosts: ["mine.internal"] } },
    );
    expect(settings.operatorHosts).toEqual(["db.internal"]);
    const sandbox = { mode: "danger-full-access" };
    expect(() => resolve({}, { sandbox })).toThrow("not permitted");
    expect(resolve({ ceilings: { sandbox } }, { sandbox }).sandbox.mode).toBe("danger-full-access");
    expect(() => resolve({}, {}, { sandbox: { allowHosts: ["a.test"] } })).toThrow("unknown key");
  });
});

describe("a YAML file", () => {
  const clean = "defaults:\n  limits: { costUsd: 2 }\n  setup: |\n    one\n    two\n";

  test.each([
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["CR", clean.replaceAll("\n", "\r")],
    ["a byte order mark", `\uFEFF${clean}`],
    ["blank lines and an empty key", `\n\nproviders:\n\n${clean}\n\n`],
  ])("with %s reads like a clean one", (_name, text) => {
    expect(parseYaml(Config, text, "c.yaml")).toEqual(parseYaml(Config, clean, "c.yaml"));
  });

  test.each([
    [clean.replace("costUsd", "costusd"), 'c.yaml:2: defaults.limits: unknown key "costusd"; did you mean "costUsd"?'],
    ["MODEL: a/b", 'c.yaml:1: unknown key "MODEL"; did you mean "model"?'],
    ["model: a/b\nmodel: c/d", "c.yaml:2: Map keys must be unique"],
    ["skills: [a\n", /^c.yaml:2: .* end with a ]$/],
    ["defaults:\n\ttest: x", "c.yaml:2: Tabs"],
    ["defaults:\n  dryRun:\n", "c.yaml:2: defaults.dryRun: has no value"],
    ["model:\u00A0a/b\nrepos: {}", "<no-break space>"],
    ["defaults:\n  test: true", 'quote a command such as "true"'],
    [
      "providers:\n  a:\n    apiKeyEnv: sk-123",
      "c.yaml:3: providers.a.apiKeyEnv: must be the name of an environment variable",
    ],
    [Buffer.from("\uFEFFmodel: a/b", "utf16le").toString(), "Save it as UTF-8"],
  ])("%j is refused with the cause", (text, message) => {
    expect(() => parseYaml(Config, text, "c.yaml")).toThrow(message);
  });
});

describe("names", () => {
  test.each([
    ["acme/api", "Acme/library", true],
    ["/a/local/clone", "acme/library", true],
    ["stranger/api", "acme/library", false],
    ["https://elsewhere.test/acme/api", "acme/library", false],
  ])("%s may read the submodule %s with our credential: %s", (parent, submodule, expected) => {
    const repos = [parent, submodule].map((name) => locateRepo(name, Config.parse({ forges }).forges));
    expect(mayBorrowCredential(...repos)).toBe(expected);
  });

  test("every spelling of a repository has one key", () => {
    const spellings = [
      "Acme/API",
      "https://github.com/acme/api.git",
      "https://github.com/acme/api/",
      "git@github.com:acme/api.git",
    ];
    const keys = spellings.map((name) => locateRepo(RepoName.parse(name), Config.parse({ forges }).forges).key);
    expect(new Set(keys)).toEqual(new Set(["https://github.com/acme/api"]));
    expect(locateRepo("https://github.com.evil.test/acme/api", Config.parse({ forges }).forges).forge).toBeUndefined();
  });

  test.each(["-x", "ext::sh -c x", "ssh://-oProxyCommand=x/a", "https://token@host/a/b", "acme", "acme/../x", "/a\nb"])(
    "%j is no repository",
    (name) => expect(RepoName.safeParse(name).success).toBe(false),
  );

  test.each(["-f", "a..b", "a b", "a.lock", "a/", ".a", "HEAD", "refs/tags/a", "a:b", "a@{1}"])(
    "%j is no branch",
    (name) => expect(BranchName.safeParse(name).success).toBe(false),
  );
});

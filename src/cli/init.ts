import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import { Config } from "../domain/config.ts";
import { InputError } from "../domain/errors.ts";
import { REPO_FILE, RepoFile } from "../domain/job.ts";
import { resolveSettings } from "../domain/settings.ts";
import { Mirror } from "../workspace/mirror.ts";
import { detectProject, type Project } from "../workspace/project.ts";
import { Tree } from "../workspace/tree.ts";
import { createHome } from "./home.ts";
import { configFile } from "./service/load-config.ts";

const OPERATOR_CONFIG = `# With a vendor's key in the environment, such as ANTHROPIC_API_KEY, and GITHUB_TOKEN, nothing here is needed.
# "pullwright doctor" checks this file, and says what a model's entry lacks.

# model: local/coder
# providers:
#   local:
#     protocol: openai-completions
#     baseUrl: http://127.0.0.1:8080/v1
#     apiKeyEnv: LOCAL_KEY # the name of a variable, never the key

# What no job may exceed.
ceilings:
  limits: { costUsd: 20 }
`;

export async function init(
  folder: string,
  { operator, force }: { operator?: boolean; force?: boolean },
): Promise<void> {
  const root = resolve(folder);
  if (operator) createHome();
  else if (!existsSync(join(root, ".git")))
    throw new InputError(`${root} is not the top folder of a git repository. Name that, or add --operator.`);
  const file = operator ? configFile() : join(root, REPO_FILE);
  if (existsSync(file) && !force) throw new InputError(`${file} exists. Add --force to replace it.`);

  const text = operator ? OPERATOR_CONFIG : repoConfig(await projectAt(root));
  const schemaFile = `${file.replace(/\.ya?ml$/, "")}.schema.json`;
  const schema = z.toJSONSchema(operator ? Config : RepoFile, { io: "input", target: "draft-7", reused: "ref" });
  await writeFile(schemaFile, `${JSON.stringify(schema)}\n`);
  await writeFile(file, `# yaml-language-server: $schema=./${basename(schemaFile)}\n${text}`);
  const next = operator
    ? 'Run "pullwright doctor"'
    : `Commit it, since jobs read the base commit, then run "pullwright check ${folder}"`;
  process.stdout.write(`Wrote ${file}, and beside it the schema for your editor.\n${next}.\n`);
}

/** As a job would find it, from the last commit. */
async function projectAt(url: string): Promise<Project> {
  const mirrors = await mkdtemp(join(tmpdir(), "pullwright-init-"));
  try {
    const mirror = new Mirror(mirrors, { url }, new AbortController().signal);
    const tree = await Tree.of(mirror, (await mirror.fetchBase(undefined)).commit);
    return await detectProject(tree, resolveSettings({ repo: url, task: "" }, { key: url, url }, Config.parse({})));
  } finally {
    await rm(mirrors, { recursive: true, force: true });
  }
}

function repoConfig({ test, setup }: Project): string {
  const entry = (value: object): string => stringify(value, { lineWidth: 0 }).trimEnd();
  const commented = (value: object): string => entry(value).replace(/^/gm, "# ");
  return [
    "",
    test ? "# Must pass before anything is pushed." : "# No tests were found. Name the command that must pass.",
    test ? entry({ test }) : commented({ test: "make test" }),
    "",
    setup
      ? "# Detected. Set it only if it is wrong: a detected setup is cached better."
      : "# No dependencies were found. If there are some, name the command that installs them.",
    commented({ setup: setup?.install ?? "make deps" }),
    "",
    "# More that must pass.",
    commented({ gate: { checks: [{ name: "lint", run: "make lint" }] } }),
    "",
  ].join("\n");
}

import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { Semaphore } from "async-mutex";
import { InputError } from "../domain/errors.ts";
import { JobFields, JobRequest } from "../domain/job.ts";
import { parseInput } from "../domain/parse.ts";
import { locateRepo } from "../domain/repo.ts";
import { isGlob, ownerOf, RepoPatterns, repoMatcher } from "../domain/repo-patterns.ts";
import { mergeLayers } from "../domain/settings.ts";
import { MB } from "../domain/size-limits.ts";
import { printable } from "../domain/text.ts";
import { Forges } from "../forge/forges.ts";
import { chooseBackend } from "../sandbox/choose-backend.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Site } from "../worker/prepare/plan.ts";
import { checkReadiness, type Inspection, withSandbox } from "../worker/readiness.ts";
import { Snapshots } from "../workspace/snapshots.ts";
import type { CheckOptions } from "./commands/check.ts";
import { EXIT } from "./exit.ts";
import { createHome } from "./home.ts";
import { absoluteRepo } from "./job-request.ts";
import { fieldsOf } from "./options.ts";
import { describeEvent } from "./output/events.ts";
import { print } from "./output/print.ts";
import { formatReadiness } from "./output/readiness.ts";
import { readYaml } from "./read-yaml.ts";
import { loadConfig, redactorFor } from "./service/load-config.ts";
import { honourProxy } from "./service/start.ts";

/** Needs no database or server: it shares only the mirrors and snapshots with this machine's workers. */
export async function check(given: string[], options: CheckOptions): Promise<void> {
  const patterns = parseInput(
    RepoPatterns,
    given.map((repo) => absoluteRepo(repo, ".")),
  );
  const { repo, task, ...file } = options.file ? await readYaml(JobRequest.partial(), options.file) : {};
  const fields = parseInput(JobFields, mergeLayers(file, fieldsOf(options)));
  const site = await openSite();
  const repos = await expand(patterns, site);
  if (options.shell && (repos.length > 1 || options.json))
    throw new InputError("--shell opens one repository's sandbox. Name just one, and leave out --json.");

  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort(new Error("Interrupted.")));
  const say = (repo: string, text: string): void => void process.stderr.write(`${repo}: ${printable(text)}\n`);
  const inspectionOf = (repo: string): Inspection => ({
    ...{ site, repo, fields, signal: stop.signal },
    onEvent(event) {
      const line = describeEvent(event)?.line;
      if (line) say(repo, line);
    },
  });
  if (options.shell) {
    process.exitCode = await withSandbox(inspectionOf(repos[0] as string), shell);
    return;
  }

  const slots = new Semaphore(options.concurrency);
  const items = await Promise.all(repos.map((repo) => slots.runExclusive(() => checkReadiness(inspectionOf(repo)))));
  print(options, { items }, (stream) => formatReadiness(items, stream));
  process.exitCode = items.every(({ ready }) => ready) ? EXIT.ok : EXIT.failed;
}

async function openSite(): Promise<Site> {
  const [home, config] = [createHome(), await loadConfig()];
  const redactor = redactorFor(config);
  await honourProxy();
  const backend = await chooseBackend(config.sandbox, home);
  return {
    ...{ config, redactor, backend, env: process.env },
    forges: new Forges(config.forges, process.env, redactor),
    snapshots: new Snapshots(join(home, "snapshots"), backend, config.sandbox.snapshotsMb * MB),
    mirrorsFolder: join(home, "mirrors"),
  };
}

async function expand(patterns: string[], { config, forges }: Site): Promise<string[]> {
  const wanted = patterns.filter((pattern) => !pattern.startsWith("!"));
  const names = wanted.filter((pattern) => !isGlob(pattern));
  const owners = wanted.filter(isGlob).map((glob) => ownerOf(glob, config.forges));
  for (const [forge, url] of new Map(owners.map((owner) => [owner.forge, owner.url]))) {
    const isDefault = forge === Object.keys(config.forges)[0];
    const paths = await (await forges.get(forge)).listRepositories();
    names.push(...paths.sort().map((path) => (isDefault ? path : `${url}/${path}`)));
  }
  const matches = repoMatcher(patterns, config.forges);
  const located = names.map((name) => ({ name, repo: locateRepo(name, config.forges) }));
  const byKey = new Map(located.filter(({ repo }) => matches(repo)).map(({ name, repo }) => [repo.key, name]));
  if (byKey.size > 0) return [...byKey.values()];
  throw new InputError(`No repository matches ${patterns.join(" ")}. Check the name, and what the token may read.`);
}

/** The guest has no terminal to give, so `script` makes one inside the sandbox. */
async function shell(sandbox: Sandbox, problem?: string): Promise<number> {
  const { stdin, stdout, stderr, env } = process;
  if (problem) stderr.write(`${printable(problem)}\n`);
  const size = `stty rows ${stdout.rows || 24} cols ${stdout.columns || 80}`;
  const command = stdin.isTTY
    ? `script -qec '${size}; PS1="sandbox:\\w$ " exec bash --norc -i' /dev/null 2>&1`
    : "bash --norc 2>&1";
  const child = await sandbox.spawn(command, { env: { TERM: env.TERM ?? "dumb" } });
  if (stdin.isTTY) stdin.setRawMode(true);
  stdin.pipe(child.stdin);
  try {
    await pipeline(child.stdout.iterator({ destroyOnReturn: false }), stdout, { end: false }).catch(() => {});
    return (await child.exit).exitCode ?? EXIT.failed;
  } finally {
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.destroy();
  }
}

import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { InputError } from "../domain/errors.ts";
import { JobRequest, RetryRequest } from "../domain/job.ts";
import { parseInput } from "../domain/parse.ts";
import { locateRepo } from "../domain/repo.ts";
import { mergeLayers, resolveSettings } from "../domain/settings.ts";
import { fieldsOf, type JobOptions } from "./options.ts";
import { readYaml } from "./read-yaml.ts";

const JobFile = JobRequest.partial().extend({ repo: z.string().optional() });

export async function jobRequestOf(
  repo: string | undefined,
  task: string | undefined,
  options: JobOptions,
): Promise<JobRequest> {
  const file = options.file ? await readYaml(JobFile, options.file) : {};
  const where =
    repo !== undefined ? absoluteRepo(repo, ".") : file.repo && absoluteRepo(file.repo, dirname(options.file ?? "."));
  if (where === undefined || (task ?? file.task) === undefined) {
    throw new InputError('Give a repository and a task, as in: pullwright run acme/api "Fix the failing test"');
  }
  return parseInput(JobRequest, mergeLayers(file, fieldsOf(options), { repo: where, task }));
}

export async function retryRequestOf(options: JobOptions): Promise<RetryRequest> {
  return parseInput(
    RetryRequest,
    mergeLayers(options.file ? await readYaml(RetryRequest, options.file) : {}, fieldsOf(options)),
  );
}

/** The server has another working directory. `owner/name` is a path only where such a repository exists. */
export function absoluteRepo(repo: string, from: string): string {
  const path = resolve(from, repo);
  const isPath = /^\.\.?(\/|$)/.test(repo) || [".git", "objects"].some((name) => existsSync(resolve(path, name)));
  return repo && isPath ? path : repo;
}

/** The server's own checks, made before the seconds that starting one takes. */
export async function preflight(request: JobRequest): Promise<void> {
  const [{ loadConfig, redactorFor }, { checkRunnable }, { Forges }] = await Promise.all([
    import("./service/load-config.ts"),
    import("./service/admission.ts"),
    import("../forge/forges.ts"),
  ]);
  const config = await loadConfig();
  const settings = resolveSettings(request, locateRepo(request.repo, config.forges), config);
  checkRunnable(settings, config, new Forges(config.forges, process.env, redactorFor(config)));
}

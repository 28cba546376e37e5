import type { Base } from "../../domain/change.ts";
import { commandOf } from "../../domain/check.ts";
import { InputError } from "../../domain/errors.ts";
import type { EventLog } from "../../domain/events.ts";
import { hasBegun } from "../../domain/events.ts";
import type { Check } from "../../domain/gate.ts";
import { type JobRequest, REPO_FILE, RepoFile } from "../../domain/job.ts";
import { parseYaml } from "../../domain/parse-yaml.ts";
import { locateRepo, mayBorrowCredential, type Repo } from "../../domain/repo.ts";
import { BROWSER_IMAGE } from "../../domain/sandbox.ts";
import { type JobSettings, resolveSettings } from "../../domain/settings.ts";
import { checksOf } from "../../gate/checks.ts";
import { loadCommit } from "../../store/commits.ts";
import { restoreCommit } from "../../workspace/commit.ts";
import type { Remote } from "../../workspace/git.ts";
import { Mirror } from "../../workspace/mirror.ts";
import { detectProject, type Project } from "../../workspace/project.ts";
import { registriesFor } from "../../workspace/registries.ts";
import { Tree } from "../../workspace/tree.ts";
import { Workspace } from "../../workspace/workspace.ts";
import type { Attempt, WorkerServices } from "../services.ts";
import { followedBranch } from "./follow-up.ts";

const SLUG_CHARS = 40;

/** All that is settled before the agent starts. The repository's part in it comes from the base commit alone. */
export interface Plan {
  repo: Repo;
  mirror: Mirror;
  base: Base;
  baseTree: Tree;
  branch: string;
  /** Set for a follow-up: the commit on the branch to which the change is added. */
  parent?: string;
  settings: JobSettings;
  project: Project;
  checks: Check[];
}

/** What preparing a repository needs of a worker. */
export type Site = Pick<
  WorkerServices,
  "config" | "env" | "forges" | "backend" | "snapshots" | "mirrorsFolder" | "redactor"
>;

interface Visit {
  services: Site;
  job: { id: string; attempt: number };
  log: EventLog;
  signal: AbortSignal;
}

export async function planJob(attempt: Attempt): Promise<Plan> {
  const { services, job, log, signal } = attempt;
  const { config } = services;
  const repo = locateRepo(job.request.repo, config.forges);
  const mirror = new Mirror(services.mirrorsFolder, remoteOf(repo, services), signal);
  const followed = await followedBranch(attempt, mirror);
  const base = await fetchBase(attempt, mirror, followed?.base ?? resolveSettings(job.request, repo, config).base);
  const plan = await planOn(services, job.request, repo, mirror, base);
  const { settings, project, checks } = plan;
  const branch = settings.branch ?? `pullwright/${slugOf(settings.task)}-${job.id.slice(-6)}`;
  if (branch === base.branch)
    throw new InputError(`branch: "${branch}" is the base, which is never pushed to. Name another.`);

  const commands = checks.map((check) => ({ name: check.name, command: commandOf(check) }));
  void log.append({
    type: "job.planned",
    data: { base, branch, setup: project.setup?.install ?? null, checks: commands },
  });
  return { ...plan, branch, parent: followed?.parent };
}

/** The part of a plan that needs no job, which `pullwright check` shares. */
export async function planOn(
  { config }: Site,
  request: JobRequest,
  repo: Repo,
  mirror: Mirror,
  base: Base,
): Promise<Omit<Plan, "branch">> {
  const baseTree = await Tree.of(mirror, base.commit);
  const repoFile = parseYaml(RepoFile, (await baseTree.read(REPO_FILE)) ?? "", REPO_FILE);
  const settings = resolveSettings(request, repo, config, repoFile);
  const project = await detectProject(baseTree, settings);
  return { repo, mirror, base, baseTree, settings, project, checks: checksOf(project, settings) };
}

export function openWorkspace({ services, job, log, signal }: Visit, plan: Omit<Plan, "branch">): Workspace {
  const { backend, snapshots, config, env } = services;
  const browserImage = plan.checks.some((check) => "browser" in check) && BROWSER_IMAGE;
  return new Workspace({
    ...{ ...plan, backend, snapshots, log, signal },
    defaultImage: (backend.kind === "docker" && (env.PULLWRIGHT_IMAGE || browserImage)) || undefined,
    registries: registriesFor(plan.repo, config, env, (repo) => remoteOf(repo, services)),
    owner: { jobId: job.id, attempt: job.attempt },
    remoteFor: (url) => {
      const submodule = locateRepo(url, config.forges);
      return mayBorrowCredential(plan.repo, submodule) ? remoteOf(submodule, services) : { url: submodule.url };
    },
  });
}

/** Once work has begun a job keeps its base, and gets back the change that an earlier attempt made on it. */
async function fetchBase({ services, job, log }: Attempt, mirror: Mirror, wanted?: string | Base): Promise<Base> {
  const { base, change } = log.progress;
  if (!base || !hasBegun(log.events)) return typeof wanted === "object" ? wanted : mirror.fetchBase(wanted);
  await mirror.fetchCommit(base.commit, base.branch);
  if (change && !(await mirror.has(change.commit))) {
    await restoreCommit(mirror, base.commit, await loadCommit(services.db, job.id, change.commit));
  }
  return base;
}

export function remoteOf({ url, forge }: Repo, { forges }: Pick<Site, "forges">): Remote {
  return { url, credentials: forge && (async () => (await forges.get(forge.name)).gitCredentials(forge.path)) };
}

function slugOf(task: string): string {
  const words = task
    .slice(0, 200)
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .match(/[a-z\d]+/g) ?? ["task"];
  const slug = words.join("-");
  return slug.length <= SLUG_CHARS ? slug : slug.slice(0, SLUG_CHARS + 1).replace(/-[^-]*$/, "");
}

import { hasRole, type Principal, type Role } from "../../domain/access.ts";
import { rolesForFields } from "../../domain/field-roles.ts";
import { locateRepo, type Repo } from "../../domain/repo.ts";
import { isGlob, repoMatcher } from "../../domain/repo-patterns.ts";
import { matchesRepo } from "../../domain/settings.ts";
import type { JobQueue } from "../../queue/queue.ts";
import { listRepoKeys } from "../../store/job-lists.ts";

export class Forbidden extends Error {
  readonly statusCode = 403;
}

export function requireRole({ name, role }: Principal, needed: Role, what: string): void {
  if (!hasRole(role, needed))
    throw new Forbidden(
      `${what} needs the role ${needed}, and the token "${name}" has ${role}. Ask an admin for another.`,
    );
}

/** Whether a token reaches the repository with this name, URL or key. */
export function reachOf({ repos }: Principal, { config }: JobQueue): (repo: string) => boolean {
  if (!repos) return () => true;
  const matches = repoMatcher(repos, config.forges);
  return (repo) => matches(locateRepo(repo, config.forges));
}

export function outOfReach({ name, repos }: Principal, what: string): Forbidden {
  return new Forbidden(
    `The token "${name}" is limited to ${repos?.slice(0, 5).join(", ")}, which does not cover ${what}.`,
  );
}

export function requireReach(principal: Principal, queue: JobQueue, repo: string, what = repo): void {
  if (!reachOf(principal, queue)(repo)) throw outOfReach(principal, what);
}

/** Whether a token reaches all that the patterns could ever match. In doubt it does not. */
export function reachesAll(principal: Principal, queue: JobQueue, patterns: string[]): boolean {
  const { repos } = principal;
  if (!repos) return true;
  const leavesOutNoMore = repos.every((own) => !own.startsWith("!") || patterns.includes(own));
  const coversGlob = (glob: string): boolean =>
    leavesOutNoMore &&
    (repos.includes(glob) || (!glob.includes("**") && repos.includes(glob.replace(/\/[^/{}]*$/, "/*"))));
  const reaches = reachOf(principal, queue);
  return patterns.every((each) => each.startsWith("!") || (isGlob(each) ? coversGlob(each) : reaches(each)));
}

/** The keys of the repositories to list jobs from, or null for all. `only` is a filter that the caller gave. */
export async function visibleRepos(principal: Principal, queue: JobQueue, only?: string): Promise<string[] | null> {
  if (only) {
    requireReach(principal, queue, only);
    return [locateRepo(only, queue.config.forges).key];
  }
  return principal.repos && (await listRepoKeys(queue.db)).filter(reachOf(principal, queue));
}

/** Refuses a job that would give its sender more than the token does. */
export function requireRightsOver(principal: Principal, { config }: JobQueue, repo: Repo, fields: object): void {
  if (!repo.forge) requireRole(principal, "admin", "A local path, or a host that is no configured forge,");
  const byRepo = Object.entries(config.repos).flatMap(([pattern, layer]) => (matchesRepo(pattern, repo) ? layer : []));
  for (const { field, role } of rolesForFields(fields, [config.defaults, ...byRepo]))
    requireRole(principal, role, `A job that sets ${field}`);
}

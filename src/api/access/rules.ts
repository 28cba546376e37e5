import type { FastifyRequest } from "fastify";
import type { Role } from "../../domain/access.ts";
import type { JobRequest } from "../../domain/job.ts";
import { locateRepo } from "../../domain/repo.ts";
import { mergeLayers } from "../../domain/settings.ts";
import type { JobQueue } from "../../queue/queue.ts";
import { getAutomation } from "../../store/automations.ts";
import { getJob, type Job } from "../../store/jobs.ts";
import { outOfReach, reachesAll, requireReach, requireRightsOver, requireRole } from "./reach.ts";

/** Throws unless the caller's repositories allow the request. It runs once the request is known to be well formed. */
type Scope = (request: FastifyRequest, queue: JobQueue) => unknown;

export interface Rule {
  role: Role;
  scope: Scope;
}

const everything: Scope = ({ principal }) => {
  if (principal.repos) throw outOfReach(principal, "the whole server");
};

/** The route tells nothing of any repository, or itself leaves out those that the caller does not reach. */
const own: Scope = () => {};

async function job({ principal, params }: FastifyRequest, queue: JobQueue): Promise<Job> {
  const found = await getJob(queue.db, (params as { id: string }).id);
  requireReach(principal, queue, found.repoKey, "this job's repository");
  return found;
}

const knownJob: Scope = (request, queue) => request.principal.repos && job(request, queue);

const newJob: Scope = ({ principal, body, headers }, queue) => {
  // Whoever took a trigger's key beforehand would keep its job from being made.
  if (/^\s*(schedule|webhook|follow-up|manual):/.test(String(headers["idempotency-key"])))
    requireRole(principal, "admin", "A key of the form that triggers use");
  const request = body as JobRequest;
  requireReach(principal, queue, request.repo);
  requireRightsOver(principal, queue, locateRepo(request.repo, queue.config.forges), request);
};

/** Whoever gives a job new orders also wields the fields that its sender set, and so needs the right to them all. */
const changedJob: Scope = async (request, queue) => {
  const { request: original, repoKey } = await job(request, queue);
  const { limits, priority, model, ...changes } = (request.body ?? {}) as Partial<JobRequest>;
  if (Object.keys(changes).length === 0) return;
  const repo = locateRepo(repoKey, queue.config.forges);
  requireRightsOver(request.principal, queue, repo, mergeLayers(original, changes));
};

/** Its answers tell of all of its repositories, so the token must reach them all. */
const automation: Scope = async ({ principal, params }, queue) => {
  const { name } = params as { name: string };
  if (principal.repos && !reachesAll(principal, queue, (await getAutomation(queue.db, name)).definition.repos))
    throw outOfReach(principal, `all repositories of ${name}`);
};

const retriedAutomation: Scope = async (request, queue) => {
  await automation(request, queue);
  const { limits, priority, model, ...changes } = (request.body as { changes?: Partial<JobRequest> })?.changes ?? {};
  if (Object.keys(changes).length > 0) requireRole(request.principal, "admin", "Changing an automation's jobs");
};

/** A list over all repositories, unless the request names one. */
const chosenRepo: Scope = (request, queue) => {
  const { repo } = request.query as { repo?: string };
  return repo ? requireReach(request.principal, queue, repo) : everything(request, queue);
};

/** What each route asks of its caller. One that is not here, and is not public, is for admins with no limit. */
const RULES: Record<string, [Role, Scope]> = {
  "GET /v1/session": ["read", own],
  "DELETE /v1/session": ["read", own],
  "GET /v1/overview": ["read", own],
  "GET /v1/repos": ["read", own],
  "GET /v1/search": ["read", own],
  "GET /v1/jobs": ["read", own],
  "GET /v1/jobs.csv": ["read", own],
  "POST /v1/jobs": ["submit", newJob],
  "GET /v1/jobs/:id": ["read", knownJob],
  "GET /v1/jobs/:id/events": ["read", knownJob],
  "GET /v1/jobs/:id/patch": ["read", knownJob],
  "GET /v1/jobs/:id/tests": ["read", knownJob],
  "GET /v1/jobs/:id/screenshots/:screenshot": ["read", knownJob],
  "POST /v1/jobs/:id/cancel": ["submit", knownJob],
  "POST /v1/jobs/:id/retry": ["submit", changedJob],
  "POST /v1/jobs/:id/approve": ["approve", knownJob],
  "POST /v1/jobs/:id/reject": ["approve", knownJob],
  "POST /v1/jobs/:id/fork": ["submit", changedJob],
  "POST /v1/jobs/:id/replay": ["submit", knownJob],
  "POST /v1/jobs/:id/verify": ["submit", knownJob],
  "GET /v1/automations": ["read", own],
  "GET /v1/automations/:name": ["read", automation],
  "GET /v1/automations/:name/status": ["read", automation],
  "GET /v1/automations/:name/history": ["read", automation],
  "POST /v1/automations/:name/run": ["submit", automation],
  "POST /v1/automations/:name/retry": ["submit", retriedAutomation],
  "POST /v1/automations/:name/pause": ["approve", automation],
  "POST /v1/automations/:name/resume": ["approve", automation],
  "POST /v1/automations/:name/approve": ["approve", automation],
  "GET /v1/schedule-preview": ["read", own],
  "GET /v1/budget": ["read", everything],
  "GET /v1/deliveries": ["read", everything],
  "GET /v1/pull-requests": ["read", chosenRepo],
  "GET /v1/pull-requests/stats": ["read", chosenRepo],
  "GET /metrics": ["read", everything],
  // Its tools call the routes above with the caller's token.
  "POST /mcp": ["read", own],
  "GET /mcp": ["read", own],
  "DELETE /mcp": ["read", own],
};

export function ruleFor(method: string, route: string): Rule {
  const [role, scope] = RULES[`${method === "HEAD" ? "GET" : method} ${route}`] ?? ["admin", everything];
  return { role, scope };
}

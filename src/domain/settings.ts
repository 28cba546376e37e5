import picomatch from "picomatch";
import { AGENT_DEFAULTS, LIMIT_DEFAULTS } from "./agent.ts";
import type { Config } from "./config.ts";
import { InputError } from "./errors.ts";
import { PULL_REQUEST_DEFAULTS } from "./forge.ts";
import { GATE_DEFAULTS } from "./gate.ts";
import type { JobFields, JobRequest, RepoFile } from "./job.ts";
import type { Repo } from "./repo.ts";
import { SANDBOX_DEFAULTS, SandboxMode } from "./sandbox.ts";

export const DEFAULTS = {
  directory: ".",
  env: {} as NonNullable<JobFields["env"]>,
  gate: GATE_DEFAULTS,
  sandbox: SANDBOX_DEFAULTS,
  limits: LIMIT_DEFAULTS,
  agent: AGENT_DEFAULTS,
  pullRequest: PULL_REQUEST_DEFAULTS,
  approval: "when-flagged" as NonNullable<JobFields["approval"]>,
  dryRun: false as boolean,
};

/** A job's request with every layer of configuration applied. */
export type JobSettings = Omit<JobRequest, keyof typeof DEFAULTS> &
  typeof DEFAULTS & {
    /** The allowed hosts that the operator named, which alone may be private addresses. */
    operatorHosts: string[];
  };

/** Later layers win. Objects merge key by key; lists and plain values are replaced. */
export function mergeLayers<T extends object>(first: T, ...layers: object[]): T {
  const merged = new Map<string, unknown>(Object.entries(first));
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const earlier = merged.get(key);
    if (value !== undefined)
      merged.set(key, isRecord(earlier) && isRecord(value) ? mergeLayers(earlier, value) : value);
  }
  return Object.fromEntries(merged) as T;
}

function isRecord(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function matchesRepo(pattern: string, repo: Repo): boolean {
  const names = [repo.forge?.path ?? repo.url, repo.key];
  return names.some((name) => picomatch.isMatch(name, pattern, { nocase: true, dot: true }));
}

export function resolveSettings(request: JobRequest, repo: Repo, config: Config, repoFile: RepoFile = {}): JobSettings {
  const byRepo = Object.entries(config.repos).flatMap(([pattern, fields]) =>
    matchesRepo(pattern, repo) ? fields : [],
  );
  const operator = [config.defaults, ...byRepo];
  const settings = mergeLayers<JobSettings>(
    { ...DEFAULTS, repo: request.repo, task: request.task, model: config.model, operatorHosts: [] },
    config.defaults,
    repoFile,
    ...byRepo,
    request,
  );
  const { mode: modeCeiling, ...resourceCeilings } = config.ceilings.sandbox ?? {};
  const operatorPermits = operator.some((layer) => layer.sandbox?.mode === "danger-full-access");
  checkMode(settings.sandbox.mode, modeCeiling ?? (operatorPermits ? "danger-full-access" : "workspace-write"));
  return {
    ...settings,
    limits: capped("limits", settings.limits, request.limits, config.ceilings.limits),
    sandbox: capped("sandbox", settings.sandbox, request.sandbox, resourceCeilings),
    operatorHosts: operator.flatMap((layer) => layer.sandbox?.allowHosts ?? []),
  };
}

function checkMode(mode: SandboxMode, ceiling: SandboxMode): void {
  if (SandboxMode.options.indexOf(mode) <= SandboxMode.options.indexOf(ceiling)) return;
  throw new InputError(
    `sandbox.mode: ${mode} is not permitted. The operator permits it with "ceilings: { sandbox: { mode: ${mode} } }".`,
  );
}

/** A default above a ceiling is lowered to it. A job that asks for more is refused, so that it is not surprised. */
function capped<T extends Record<string, unknown>>(
  group: string,
  values: T,
  asked: Record<string, unknown> = {},
  ceilings: Record<string, number | undefined> = {},
): T {
  const lowered = Object.entries(ceilings).map(([key, ceiling]) => {
    if (ceiling !== undefined && Number(asked[key]) > ceiling) {
      throw new InputError(
        `${group}.${key}: ${asked[key]} is above the operator's ceiling of ${ceiling}. Ask for less.`,
      );
    }
    return [key, ceiling === undefined ? undefined : Math.min(Number(values[key] ?? ceiling), ceiling)];
  });
  return mergeLayers(values, Object.fromEntries(lowered));
}

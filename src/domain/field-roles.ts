import type { Role } from "./access.ts";
import type { JobFields } from "./job.ts";

/** The least role that may set each job field. One that is not listed, such as any that names a host, is an admin's. */
const FIELD_ROLES: Record<string, Role> = {
  ...forRole(
    "submit",
    "repo task at instruction base branch model setup test directory env steps if limits priority dryRun pullRequest.draft pullRequest.reviewers",
  ),
  ...forRole("submit", "toolchains agent.subagentModel agent.test gate.checks gate.repairRounds gate.review"),
  ...forRole("submit", "sandbox.memoryMb sandbox.cpus sandbox.processes sandbox.diskMb"),
  // Each of these can publish what would otherwise have waited for a person.
  ...forRole("approve", "approval gate.allowTestChanges gate.allowPreexistingFailures gate.protectedPaths"),
  ...forRole("approve", "gate.maxFiles gate.maxLines gate.reruns"),
  // A label can set off a merge.
  ...forRole("approve", "pullRequest.labels pullRequest.maxOpen pullRequest.maxFollowUps"),
};

const BUILT_IN_PRESETS = ["minimal", "standard", "full", "code"];

const GROUPS = ["agent", "gate", "pullRequest", "sandbox"];

/** These decide what is published, so to replace what the operator set for one is to approve. */
const VERDICT_FIELDS = ["setup", "test", "directory", "env", "toolchains", "dryRun", "gate.checks", "gate.review"];

/** Values that can only make a job more careful. */
const STRICTEST: Record<string, unknown> = {
  approval: "always",
  dryRun: true,
  "gate.allowTestChanges": false,
  "gate.allowPreexistingFailures": false,
  "sandbox.mode": "read-only",
};

/** The role that each of the given fields needs. `operator` holds the config's layers for the job's repository. */
export function rolesForFields(fields: object, operator: JobFields[]): { field: string; role: Role }[] {
  const setByOperator = new Set(operator.flatMap(flatten).map(([field]) => field));
  return flatten(fields).map(([field, value]) => {
    // One of the operator's own may name a plugin's tools, which act outside the sandbox.
    if (field === "agent.preset" && BUILT_IN_PRESETS.includes(String(value))) return { field, role: "submit" };
    if (STRICTEST[field] === value) return { field, role: "submit" };
    if (VERDICT_FIELDS.includes(field) && setByOperator.has(field)) return { field, role: "approve" };
    return { field, role: FIELD_ROLES[field] ?? "admin" };
  });
}

function flatten(fields: object): [string, unknown][] {
  return Object.entries(fields)
    .flatMap(([key, value]): [string, unknown][] =>
      GROUPS.includes(key)
        ? Object.entries(value ?? {}).map(([inner, each]) => [`${key}.${inner}`, each])
        : [[key, value]],
    )
    .filter(([, value]) => value !== undefined);
}

function forRole(role: Role, fields: string): Record<string, Role> {
  return Object.fromEntries(fields.split(" ").map((field) => [field, role]));
}

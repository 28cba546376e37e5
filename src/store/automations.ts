import { createHash } from "node:crypto";
import type { Automation, NamedAutomation } from "../domain/automation.ts";
import type { Budget } from "../domain/budget.ts";
import { NotFoundError } from "../domain/errors.ts";
import { nearest } from "../domain/parse.ts";
import type { Page } from "../domain/receipt.ts";
import { shortNameOf } from "../domain/repo-patterns.ts";
import { dueTimesOf } from "../domain/schedule.ts";
import type { Queryable } from "./database.ts";

const SELECT = `
  SELECT name, source, definition, paused_by AS "pausedBy", next_due AS "nextDue", problem
  FROM pullwright.automations WHERE NOT removed`;

export function hashOf(definition: Automation): string {
  return createHash("sha256").update(JSON.stringify(definition)).digest("hex");
}

/** A schedule that is new or changed starts from `now`. One that is the same keeps its place, and any pause stays. */
export async function saveAutomations(
  db: Queryable,
  source: NamedAutomation["source"],
  definitions: [name: string, definition: Automation][],
  now: Date,
): Promise<void> {
  const rows = definitions.map(([name, definition]) => {
    const schedule = definition.on?.schedule;
    const due = schedule && dueTimesOf(schedule)(now.getTime());
    const shortNames = [...new Set(definition.repos.filter((each) => !each.startsWith("!")).map(shortNameOf))];
    return { name, definition, hash: hashOf(definition), shortNames, schedule, due: due && new Date(due) };
  });
  await db.query(
    `INSERT INTO pullwright.automations AS stored (name, source, definition, hash, short_names, schedule, next_due)
     SELECT name, $1, definition, hash, "shortNames", schedule, due FROM json_to_recordset($2::json)
       AS given (name text, definition json, hash text, "shortNames" text[], schedule jsonb, due timestamptz)
     ON CONFLICT (name) DO UPDATE SET source = $1, definition = excluded.definition, hash = excluded.hash,
       short_names = excluded.short_names, schedule = excluded.schedule, problem = NULL, removed = false,
       next_due = CASE WHEN stored.schedule = excluded.schedule THEN stored.next_due ELSE excluded.next_due END`,
    [source, JSON.stringify(rows)],
  );
}

export async function removeAutomations(db: Queryable, names: string[]): Promise<void> {
  await db.query(
    "UPDATE pullwright.automations SET removed = true, schedule = NULL, next_due = NULL WHERE name = ANY($1)",
    [names],
  );
}

/** Of those that came from the config file, by name. */
export async function configuredHashes(db: Queryable): Promise<Map<string, string>> {
  const { rows } = await db.query<{ name: string; hash: string }>(
    "SELECT name, hash FROM pullwright.automations WHERE source = 'config' AND NOT removed",
  );
  return new Map(rows.map(({ name, hash }) => [name, hash]));
}

export async function findAutomation(
  db: Queryable,
  name: string,
  locking: "" | "FOR UPDATE" | "FOR UPDATE SKIP LOCKED" = "",
): Promise<NamedAutomation | undefined> {
  return (await db.query<NamedAutomation>(`${SELECT} AND name = $1 ${locking}`, [name])).rows[0];
}

/** Also of one that was removed, whose jobs may still run, or be retried or forked. */
export async function budgetOf(db: Queryable, name: string): Promise<Budget> {
  const { rows } = await db.query<{ budget: Budget | null }>(
    "SELECT definition -> 'budget' AS budget FROM pullwright.automations WHERE name = $1",
    [name],
  );
  return rows[0]?.budget ?? {};
}

export async function getAutomation(db: Queryable, name: string): Promise<NamedAutomation> {
  const automation = await findAutomation(db, name);
  if (automation) return automation;
  const { rows } = await db.query<{ name: string }>("SELECT name FROM pullwright.automations WHERE NOT removed");
  const names = rows.map((row) => row.name);
  const hint =
    names.length > 0 ? `Did you mean "${nearest(name, names)}"?` : 'Add it under "automations" in the config.';
  throw new NotFoundError(`There is no automation "${name}". ${hint}`);
}

/** By name. */
export async function listAutomations(db: Queryable, limit: number, cursor = ""): Promise<Page<NamedAutomation>> {
  const { rows } = await db.query<NamedAutomation>(`${SELECT} AND name > $1 ORDER BY name LIMIT $2`, [
    cursor,
    limit + 1,
  ]);
  const items = rows.slice(0, limit);
  return { items, nextCursor: rows.length > limit ? (items.at(-1)?.name ?? null) : null };
}

/** Those that may cover the repository. Their patterns decide. */
export async function listCandidates(db: Queryable, repoKey: string): Promise<NamedAutomation[]> {
  const names = [shortNameOf(repoKey), "*"];
  return (await db.query<NamedAutomation>(`${SELECT} AND short_names && $1::text[] ORDER BY name`, [names])).rows;
}

export async function listDue(db: Queryable, now: Date, except: string[], limit: number): Promise<NamedAutomation[]> {
  const { rows } = await db.query<NamedAutomation>(
    `${SELECT} AND next_due <= $1 AND name <> ALL($2::text[]) ORDER BY next_due, name LIMIT $3`,
    [now, except, limit],
  );
  return rows;
}

export async function saveScheduling(
  tx: Queryable,
  name: string,
  { nextDue, problem }: Pick<NamedAutomation, "nextDue" | "problem">,
): Promise<void> {
  await tx.query("UPDATE pullwright.automations SET next_due = $2, problem = $3 WHERE name = $1", [
    name,
    nextDue,
    problem,
  ]);
}

export async function setPausedBy(db: Queryable, name: string, by: string | null): Promise<void> {
  await db.query("UPDATE pullwright.automations SET paused_by = $2 WHERE name = $1", [name, by]);
}

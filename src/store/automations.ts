import { createHash } from "node:crypto";
import type { Automation, NamedAutomation } from "../domain/automation.ts";
import type { AutomationFilter } from "../domain/automation-views.ts";
import type { Budget } from "../domain/budget.ts";
import { NotFoundError } from "../domain/errors.ts";
import { type Cue, cuesOf } from "../domain/event-triggers.ts";
import { nearest } from "../domain/parse.ts";
import type { Page } from "../domain/receipt.ts";
import { shortNameOf } from "../domain/repo-patterns.ts";
import { dueTimesOf } from "../domain/schedule.ts";
import type { Queryable } from "./database.ts";

const ROWS_AT_ONCE = 256;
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
    return {
      name,
      definition,
      hash: hashOf(definition),
      shortNames,
      cues: cuesOf(definition.on),
      schedule,
      due: due && new Date(due),
    };
  });
  await db.query(
    `INSERT INTO pullwright.automations AS stored (name, source, definition, hash, short_names, cues, schedule, next_due)
     SELECT name, $1, definition, hash, "shortNames", cues, schedule, due FROM json_to_recordset($2::json)
       AS given (name text, definition json, hash text, "shortNames" text[], cues text[], schedule jsonb, due timestamptz)
     ON CONFLICT (name) DO UPDATE SET source = $1, definition = excluded.definition, hash = excluded.hash,
       short_names = excluded.short_names, cues = excluded.cues, schedule = excluded.schedule,
       problem = NULL, removed = false,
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
  locking: "" | "FOR UPDATE" = "",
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

/** By name. A page is full even if most are not `isVisible`. */
export async function listAutomations(
  db: Queryable,
  { q = "", cursor = "", limit }: AutomationFilter,
  isVisible: (automation: NamedAutomation) => boolean,
): Promise<Page<NamedAutomation>> {
  const found: NamedAutomation[] = [];
  for (let after: string | undefined = cursor; after !== undefined && found.length <= limit;) {
    const { rows }: { rows: NamedAutomation[] } = await db.query(
      `${SELECT} AND name > $1 AND strpos(lower(name), lower($2)) > 0 ORDER BY name LIMIT ${ROWS_AT_ONCE}`,
      [after, q],
    );
    found.push(...rows.filter(isVisible));
    after = rows[ROWS_AT_ONCE - 1]?.name;
  }
  const items = found.slice(0, limit);
  return { items, nextCursor: found.length > limit ? (items.at(-1)?.name ?? null) : null };
}

/** Those that wait for one of the cues and, if a repository is given, may cover it. Their patterns decide. */
export async function listCued(db: Queryable, cues: Cue[], repoKey?: string): Promise<NamedAutomation[]> {
  const { rows } = await db.query<NamedAutomation>(
    `${SELECT} AND cues && $1::text[] AND ($2::text IS NULL OR short_names && ARRAY[$2, '*']) ORDER BY name`,
    [cues, repoKey ? shortNameOf(repoKey) : null],
  );
  return rows;
}

export async function listDue(db: Queryable, now: Date, except: string[], limit: number): Promise<NamedAutomation[]> {
  const { rows } = await db.query<NamedAutomation>(
    `${SELECT} AND next_due <= $1 AND name <> ALL($2::text[]) ORDER BY next_due, name LIMIT $3`,
    [now, except, limit],
  );
  return rows;
}

/** Leaves out those that another scheduler has, or has had. */
export async function lockDue(tx: Queryable, names: string[], now: Date): Promise<NamedAutomation[]> {
  const sql = `${SELECT} AND name = ANY($1) AND next_due <= $2 ORDER BY next_due, name FOR UPDATE SKIP LOCKED`;
  return (await tx.query<NamedAutomation>(sql, [names, now])).rows;
}

export type Scheduling = Pick<NamedAutomation, "name" | "nextDue" | "problem">;

export async function saveScheduling(tx: Queryable, all: Scheduling[]): Promise<void> {
  await tx.query(
    `UPDATE pullwright.automations stored SET next_due = "nextDue", problem = given.problem
     FROM json_to_recordset($1::json) AS given (name text, "nextDue" timestamptz, problem text)
     WHERE stored.name = given.name`,
    [JSON.stringify(all)],
  );
}

export async function setPausedBy(db: Queryable, name: string, by: string | null): Promise<void> {
  await db.query("UPDATE pullwright.automations SET paused_by = $2 WHERE name = $1", [name, by]);
}

import type { Queryable } from "./database.ts";

/** How an automation stands with one repository. The database keeps `failures` as jobs end. */
export interface Standing {
  pausedBy: string | null;
  failures: number;
}

/** By repository key. One with no history has no entry. */
export async function standingsOf(
  db: Queryable,
  automation: string,
  repoKeys: string[],
): Promise<Map<string, Standing>> {
  const { rows } = await db.query<Standing & { key: string }>(
    `SELECT repo_key AS key, paused_by AS "pausedBy", failures FROM pullwright.standings
     WHERE automation = $1 AND repo_key = ANY($2)`,
    [automation, repoKeys],
  );
  return new Map(rows.map((row) => [row.key, row]));
}

export async function pauseRepo(db: Queryable, automation: string, repoKey: string, by: string): Promise<void> {
  await db.query(
    `INSERT INTO pullwright.standings (automation, repo_key, paused_by) VALUES ($1, $2, $3)
     ON CONFLICT (automation, repo_key) DO UPDATE SET paused_by = $3`,
    [automation, repoKey, by],
  );
}

/** Of one repository, or of all. */
export async function clearStandings(db: Queryable, automation: string, repoKey?: string): Promise<void> {
  await db.query("DELETE FROM pullwright.standings WHERE automation = $1 AND ($2::text IS NULL OR repo_key = $2)", [
    automation,
    repoKey ?? null,
  ]);
}

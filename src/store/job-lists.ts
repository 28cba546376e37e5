import { statusOf } from "../domain/outcome.ts";
import type { JobFilter, Page } from "../domain/receipt.ts";
import type { Queryable } from "./database.ts";
import { JOB_COLUMNS, type Job } from "./jobs.ts";
import { pageFrom } from "./pages.ts";
import { BLOCK_SIZE, queryTemplate } from "./search.ts";

const FEW = 32;

export interface JobQuery extends Omit<JobFilter, "repo"> {
  /** null for every repository. */
  repoKeys: string[] | null;
  /** Where `q` is looked for. */
  within?: "task" | "log";
}

export async function listRepoKeys(db: Queryable): Promise<string[]> {
  return (await db.query<{ key: string }>("SELECT key FROM pullwright.repos ORDER BY key")).rows.map(({ key }) => key);
}

/** Newest first. */
export async function listJobs(db: Queryable, query: JobQuery): Promise<Page<Job>> {
  const { status, outcome, automation, cursor, repoKeys, q, limit, within = "task" } = query;
  if (status && outcome && statusOf(outcome) !== status) return { items: [], nextCursor: null };
  const values: unknown[] = [];
  const given = (value: unknown): string => `$${values.push(value)}`;
  const filters = [
    outcome ? `outcome = ${given(outcome)}` : status && `status = ${given(status)}`,
    automation && `automation = ${given(automation)}`,
    cursor && `position < ${given(cursor)}`,
  ];
  const newest = `LIMIT ${given(limit + 1)}`;
  const where = (...more: (string | null)[]): string => [...filters, ...more].filter(Boolean).join(" AND ") || "true";
  const matching = (...more: (string | null)[]): string =>
    `SELECT position FROM pullwright.jobs WHERE ${where(...more)} ORDER BY position DESC ${newest}`;

  let positions = matching();
  if (q) {
    const hasWords = `${within} @@ replace(${given(queryTemplate(q))}, '#', block::text)::tsquery`;
    const inRepos = repoKeys && `repo_key = ANY(${given(repoKeys)})`;
    const last = `(SELECT least(max(position), ${given(cursor ?? null)}::bigint) FROM pullwright.jobs) / ${BLOCK_SIZE}`;
    const inBlock = `position BETWEEN block * ${BLOCK_SIZE} AND block * ${BLOCK_SIZE} + ${BLOCK_SIZE - 1}`;
    // Where the filters leave few of a block's jobs, reading those beats fetching all that have a common word.
    // IS TRUE keeps that read off the words' index, and OFFSET 0 keeps a subquery from being run twice.
    const few = `SELECT ARRAY(SELECT position FROM pullwright.jobs WHERE ${where(inBlock, inRepos)} LIMIT ${FEW}) AS few`;
    const growing = `ARRAY(SELECT position FROM pullwright.growing_words WHERE ${inBlock} AND ${hasWords})`;
    const found = `SELECT CASE WHEN cardinality(few) < ${FEW}
      THEN ARRAY(SELECT position FROM pullwright.job_words WHERE position = ANY(few) AND (${hasWords}) IS TRUE)
      ELSE ARRAY(SELECT position FROM pullwright.job_words WHERE ${hasWords}) END${within === "log" ? ` || ${growing}` : ""} AS hits`;
    // No ORDER BY outside: a lateral join keeps the blocks' order, and so can stop early.
    positions = `SELECT position FROM generate_series(${last}, 0, -1) AS block,
      LATERAL (${few} OFFSET 0) AS candidates, LATERAL (${found} OFFSET 0) AS words,
      LATERAL (${matching("position = ANY(hits)", inBlock, inRepos)}) AS found ${newest}`;
  } else if (repoKeys) {
    // Each repository's newest from its own index, so that a quiet one is not looked for among all jobs.
    positions = `SELECT position FROM unnest(${given(repoKeys)}::text[]) AS wanted,
      LATERAL (${matching("repo_key = wanted")}) AS found ORDER BY position DESC ${newest}`;
  }
  const { rows } = await db.query<Job>(
    `SELECT ${JOB_COLUMNS} FROM pullwright.jobs WHERE position = ANY(ARRAY(${positions})) ORDER BY position DESC`,
    values,
  );
  return pageFrom(rows, limit, (job) => job);
}

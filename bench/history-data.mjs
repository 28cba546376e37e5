// A large history, made of copies of one real job that differ in repository, outcome, automation and words.
import pg from "pg";
import { textOfEvent, wordsOf } from "../src/domain/words.ts";
import { BLOCK_SIZE } from "../src/store/search.ts";
import { foldTallies } from "../src/store/tallies.ts";

export const FORGE = "https://forge.test";
export const idOf = (n) => `j${String(n).padStart(11, "0")}`;
const EVENTS_EACH = 10;
const TEXTS = 101;
const TABLES = ["jobs", "events", "job_words", "tally_backlog", "tallies"].map((name) => `pullwright.${name}`);

/** `word<k>x` is in about one text in k + 1, as words are in a language. */
function textOf(variant, vocabulary) {
  const ranks = Array.from({ length: vocabulary }, (_, rank) => rank);
  return ranks.flatMap((rank) => ((variant * 7919 + rank) % (rank + 1) === 0 ? `word${rank}x` : [])).join(" ");
}

/**
 * Over 90 days and 500 repositories of 20 teams, a few of which have most jobs. Half come from 50 automations.
 * Each job's task and log also hold `rare<k>x`, which one job in 100,000 shares.
 */
const copies = (jobs) => `(
  SELECT n, 'j' || lpad(n::text, 11, '0') AS id, 'team' || repo % 20 || '/repo' || repo AS repo, n % ${TEXTS} AS variant,
    CASE WHEN n % 2 = 0 THEN 'auto' || repo % 50 END AS automation, 'rare' || n % 100000 || 'x' AS rare,
    now() - interval '90 days' * (1 - n / ${jobs}::float8) AS moment, split_part(ending, ' ', 1) AS status,
    nullif(split_part(ending, ' ', 2), '') AS outcome
  FROM generate_series(2, ${jobs}) n, LATERAL (SELECT floor(500 * ((hashint4(n) & 65535) / 65536::float8) ^ 2)::int AS repo, CASE
    WHEN n > ${jobs} - 200 THEN 'queued' WHEN n > ${jobs} - 250 THEN 'running' WHEN n > ${jobs} - 350 THEN 'awaiting_approval'
    WHEN n % 49999 = 0 THEN 'failed infra_error' WHEN n % 997 = 0 THEN 'cancelled cancelled'
    WHEN n % 7 = 0 THEN 'failed gate_failed' WHEN n % 11 = 0 THEN 'skipped nothing_to_do' ELSE 'succeeded pr_opened'
  END AS ending OFFSET 0) chosen
) copy`;

/** Adds copies of the database's only job, until there are `jobs`. */
export async function multiply(url, jobs) {
  const settings = "-c session_replication_role=replica -c maintenance_work_mem=1GB -c work_mem=512MB -c jit=off";
  const db = new pg.Pool({ connectionString: url, options: settings });
  try {
    const indexes = await strip(db);
    await makeTexts(db);
    const fill = async (table, insert) => {
      await db.query(`INSERT INTO pullwright.${table} ${insert}`);
      for (const { sql } of indexes.filter((index) => index.table === table)) await db.query(sql);
    };
    await Promise.all([
      fill("jobs", jobsOf(jobs)),
      fill("events", eventsOf(jobs)),
      fill("job_words", wordsOfJobs(jobs)),
      fill("tally_backlog", endingsOf(jobs)).then(() => foldTallies(db)),
      fill("repos", `SELECT '${FORGE}/team' || repo % 20 || '/repo' || repo FROM generate_series(0, 499) repo`),
    ]);
    // A store that grew over time has its sums in the order of time, which is the slower one to read.
    await db.query("CREATE INDEX by_time ON pullwright.tallies (start); CLUSTER pullwright.tallies USING by_time");
    await db.query("DROP INDEX pullwright.by_time");
    await Promise.all([
      db.query("VACUUM ANALYZE pullwright.jobs, pullwright.tallies, pullwright.tally_backlog"),
      db.query("ANALYZE"),
    ]);
  } finally {
    await db.end();
  }
}

/** Takes off what slows a fill and does not change a read. Gives the statements that put the indexes back. */
async function strip(db) {
  const ask = async (sql) => (await db.query(sql, [TABLES.slice(0, 3)])).rows;
  const indexes = await ask(`SELECT substr(indrelid::regclass::text, 12) AS table, indexrelid::regclass::text AS name,
    pg_get_indexdef(indexrelid) AS sql FROM pg_index WHERE indrelid = ANY($1::regclass[])`);
  const constraints = await ask(`SELECT conrelid::regclass::text AS table, conname FROM pg_constraint
    WHERE conrelid = ANY($1::regclass[]) AND contype IN ('p', 'u')`);
  await db.query(
    [
      "TRUNCATE pullwright.word_backlog, pullwright.job_words",
      ...constraints.map(({ table, conname }) => `ALTER TABLE ${table} DROP CONSTRAINT ${conname} CASCADE`),
      ...indexes.map(({ name }) => `DROP INDEX IF EXISTS ${name}`),
      ...TABLES.map((table) => `ALTER TABLE ${table} SET UNLOGGED`),
    ].join(";"),
  );
  return indexes;
}

/** The real job's row, ten of its events, and the variants of its task and of a command's output, with their words. */
async function makeTexts(db) {
  await db.query(`CREATE TABLE job AS SELECT * FROM pullwright.jobs;
    CREATE TABLE log AS SELECT (row_number() OVER (ORDER BY seq))::int AS seq, type, version, data FROM pullwright.events
    WHERE type ~ '^(job.(started|finished)|model.(prompt|reply)|tool|agent|change|setup|publish)'
    ORDER BY events.seq LIMIT ${EVENTS_EACH};
    CREATE TABLE texts (variant int, task text, output text, task_words text[], log_words text[])`);
  const log = (await db.query("SELECT * FROM log")).rows;
  if (log.length < EVENTS_EACH) throw new Error(`The job has only ${log.length} events to copy`);
  for (let variant = 0; variant < TEXTS; variant++) {
    const [task, output] = [`Fix the sum in ${textOf(variant, 100)}`, textOf(variant, 5000)];
    const values = [variant, task, output, wordsOf(task), wordsOf([output, ...log.map(textOfEvent)].join(" "))];
    await db.query("INSERT INTO texts VALUES ($1, $2, $3, $4, $5)", values);
  }
  await db.query("ANALYZE job, log, texts");
}

const jobsOf = (jobs) => `
  (id, position, request_hash, request, repo_key, trigger, status, outcome, reason, progress, last_seq, created_at, finished_at)
  OVERRIDING SYSTEM VALUE
  SELECT copy.id, n, (SELECT request_hash FROM job), json_build_object('repo', repo, 'task', task || ' ' || rare),
    '${FORGE}/' || repo, jsonb_strip_nulls(jsonb_build_object('kind', 'api', 'by', 'admin', 'automation', automation)),
    status, outcome, (SELECT reason FROM job), (SELECT progress::text::json FROM job), ${EVENTS_EACH}, moment,
    CASE WHEN outcome IS NOT NULL THEN moment END
  FROM ${copies(jobs)} LEFT JOIN texts USING (variant)`;

const eventsOf = (jobs) => `
  SELECT id, seq, type, version, moment, CASE WHEN type = 'tool.result' THEN result ELSE data END
  FROM (
    SELECT id, moment, json_build_object('id', 'call', 'text', output || ' ' || rare, 'failed', false, 'ms', 4) AS result
    FROM ${copies(jobs)} LEFT JOIN texts USING (variant) OFFSET 0
  ) copy LEFT JOIN log ON true`;

const inBlock = (words) => `(SELECT array_to_tsvector(array_agg(block || '_' || word)) FROM unnest(${words}) word)`;
const wordsOfJobs = (jobs) => `
  WITH blocks AS MATERIALIZED (
    SELECT block, variant, ${inBlock("task_words")} AS task, ${inBlock("log_words")} AS log
    FROM texts, generate_series(0, ${jobs} / ${BLOCK_SIZE}) block
  )
  SELECT n, ${EVENTS_EACH}, task || array_to_tsvector(ARRAY[block || '_' || rare, block || '_' || id]),
    CASE WHEN status IN ('queued', 'running') THEN '' ELSE log || array_to_tsvector(ARRAY[block || '_' || rare]) END
  FROM ${copies(jobs)} LEFT JOIN blocks ON blocks.variant = copy.variant AND block = n / ${BLOCK_SIZE}`;

const endingsOf = (jobs) => `
  SELECT '${FORGE}/' || repo, automation, date_trunc('hour', moment), 1, true, status, outcome, 0.25, 90000,
    CASE WHEN outcome = 'pr_opened' THEN (ARRAY['open', 'closed', 'merged', 'merged', 'merged'])[1 + n % 5] END
  FROM ${copies(jobs)} WHERE outcome IS NOT NULL`;

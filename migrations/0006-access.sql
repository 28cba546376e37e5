-- A revoked token keeps its row, so that a name in the audit record means one token for ever.
CREATE TABLE pullwright.tokens (
  name text PRIMARY KEY,
  hash text NOT NULL UNIQUE,
  role text NOT NULL,
  -- NULL for every repository.
  repos text[],
  created_by text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  expires_at timestamptz,
  last_used_at timestamptz,
  revoked_at timestamptz
);

CREATE UNIQUE INDEX tokens_by_name ON pullwright.tokens (lower(name));

CREATE TABLE pullwright.sessions (
  hash text PRIMARY KEY,
  -- NULL for the server's own token, which is not stored.
  token text REFERENCES pullwright.tokens,
  expires_at timestamptz NOT NULL
);

CREATE TABLE pullwright.sign_ins (address text PRIMARY KEY, tries integer NOT NULL, since timestamptz NOT NULL);

CREATE TABLE pullwright.audit (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  time timestamptz NOT NULL DEFAULT now(),
  actor text,
  action text NOT NULL,
  target text,
  status smallint NOT NULL,
  address text NOT NULL
);

CREATE TRIGGER append_only BEFORE UPDATE ON pullwright.audit EXECUTE FUNCTION pullwright.refuse_update();

CREATE TABLE pullwright.workers (
  name text PRIMARY KEY,
  slots integer NOT NULL,
  sandbox text NOT NULL,
  -- The names of the credentials' variables that are set where it runs.
  variables text[] NOT NULL,
  started_at timestamptz NOT NULL DEFAULT now(),
  seen_at timestamptz NOT NULL DEFAULT now()
);

-- Every repository that has a job. A token's patterns are matched against these.
CREATE TABLE pullwright.repos (key text PRIMARY KEY);

CREATE INDEX jobs_by_repo_and_status ON pullwright.jobs (repo_key, status, position);
CREATE INDEX jobs_by_repo_and_outcome ON pullwright.jobs (repo_key, outcome, position) WHERE outcome IS NOT NULL;
CREATE INDEX jobs_by_repo_and_automation ON pullwright.jobs (repo_key, automation, position) WHERE automation IS NOT NULL;

-- The triggers below only append to the two backlogs, so jobs never wait for each other's sums, and an event that is
-- logged while a job runs costs nothing here. A chore folds the backlogs in, as does a request that needs them.
CREATE TABLE pullwright.tally_backlog (
  repo_key text NOT NULL,
  automation text,
  hour timestamptz NOT NULL,
  -- -1 takes back what a job had added, as when it is retried or its pull request is merged.
  sign integer NOT NULL,
  is_new_ending boolean NOT NULL,
  status text NOT NULL,
  outcome text NOT NULL,
  cost_usd numeric,
  work_ms numeric,
  pull_request text
);

CREATE TABLE pullwright.word_backlog (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, job_id text NOT NULL);

-- Jobs by the hour and by the UTC day of their end. `automation` and `repo_key` are '' for all together.
CREATE TABLE pullwright.tallies (
  hours smallint NOT NULL,
  automation text NOT NULL,
  repo_key text NOT NULL,
  start timestamptz NOT NULL,
  succeeded integer NOT NULL,
  failed integer NOT NULL,
  skipped integer NOT NULL,
  cancelled integer NOT NULL,
  cost_usd float8 NOT NULL,
  unpriced integer NOT NULL,
  worked integer NOT NULL,
  work_ms float8 NOT NULL,
  opened integer NOT NULL,
  merged integer NOT NULL,
  closed integer NOT NULL,
  PRIMARY KEY (hours, automation, repo_key, start)
);

-- Only ever rises, as Prometheus wants. `seconds` is the bound of a bucket of working time, or 0 for a job that never ran.
CREATE TABLE pullwright.ending_counts (
  outcome text NOT NULL,
  seconds float8 NOT NULL,
  endings bigint NOT NULL,
  work_ms float8 NOT NULL,
  PRIMARY KEY (outcome, seconds)
);

-- Each word starts with the number of its job's block (see src/store/search.ts).
CREATE TABLE pullwright.job_words (
  position bigint PRIMARY KEY,
  seq integer NOT NULL,
  task tsvector NOT NULL,
  log tsvector NOT NULL
);

CREATE INDEX words_of_tasks ON pullwright.job_words USING gin (task) WITH (fastupdate = off);
CREATE INDEX words_of_logs ON pullwright.job_words USING gin (log) WITH (fastupdate = off);

-- The words of logs that still grow, up to the event `seq`. They are few, and an index would be rewritten at each turn.
CREATE UNLOGGED TABLE pullwright.growing_words (position bigint PRIMARY KEY, seq integer NOT NULL, log tsvector NOT NULL);

CREATE FUNCTION pullwright.tally(job pullwright.jobs, sign integer, is_new_ending boolean) RETURNS void LANGUAGE sql AS $$
  INSERT INTO pullwright.tally_backlog
  SELECT job.repo_key, job.automation, date_trunc('hour', coalesce(job.finished_at, job.created_at), 'UTC'),
    sign, is_new_ending, job.status, job.outcome, (job.progress -> 'usage' ->> 'costUsd')::numeric,
    (SELECT sum(value::numeric) FROM json_each_text(job.progress -> 'timings') WHERE key <> 'outageMs'),
    CASE WHEN job.outcome = 'pr_opened' THEN job.progress -> 'pullRequest' ->> 'state' END
  WHERE job.outcome IS NOT NULL
$$;

CREATE FUNCTION pullwright.note_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'INSERT' THEN
    INSERT INTO pullwright.repos VALUES (NEW.repo_key) ON CONFLICT DO NOTHING;
  ELSE
    PERFORM pullwright.tally(OLD, -1, false);
  END IF;
  IF NEW.outcome IS NOT NULL THEN
    PERFORM pullwright.tally(NEW, 1, OLD.outcome IS NULL);
  END IF;
  INSERT INTO pullwright.word_backlog (job_id) VALUES (NEW.id);
  RETURN NULL;
END $$;

CREATE TRIGGER submitted AFTER INSERT ON pullwright.jobs FOR EACH ROW EXECUTE FUNCTION pullwright.note_change();
CREATE TRIGGER changed_at_rest AFTER UPDATE ON pullwright.jobs FOR EACH ROW
  WHEN (OLD.outcome IS NOT NULL OR NEW.status NOT IN ('queued', 'running'))
  EXECUTE FUNCTION pullwright.note_change();

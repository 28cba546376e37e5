CREATE TABLE pullwright.automations (
  name text PRIMARY KEY,
  source text NOT NULL,
  definition json NOT NULL,
  hash text NOT NULL,
  -- The last part of each repository's name, or "*" for a glob.
  short_names text[] NOT NULL,
  -- The events that it waits for, such as "label:bug".
  cues text[] NOT NULL,
  schedule jsonb,
  -- The earliest due time that is not on record yet. It moves in the transaction that records it.
  next_due timestamptz,
  problem text,
  paused_by text,
  -- A row outlives its removal, so that a config which is emptied by mistake and restored loses no pause.
  removed boolean NOT NULL DEFAULT false
);

CREATE INDEX automations_by_due ON pullwright.automations (next_due) WHERE next_due IS NOT NULL;
CREATE INDEX automations_by_cue ON pullwright.automations USING gin (cues);
CREATE INDEX automations_by_repo ON pullwright.automations USING gin (short_names);

CREATE INDEX jobs_by_automation ON pullwright.jobs (automation, position) WHERE automation IS NOT NULL;
-- Without the due times that never ran, of which a long pause leaves very many.
CREATE INDEX jobs_run_by_automation ON pullwright.jobs (automation, repo_key, position)
  WHERE automation IS NOT NULL AND coalesce(outcome, '') NOT IN ('missed', 'overlap', 'paused');
CREATE INDEX jobs_open_by_automation ON pullwright.jobs (automation, repo_key)
  WHERE automation IS NOT NULL AND status IN ('queued', 'running', 'awaiting_approval');

-- How an automation stands with one repository. Both counts are of endings in a row.
CREATE TABLE pullwright.standings (
  automation text NOT NULL,
  repo_key text NOT NULL,
  paused_by text,
  failures integer NOT NULL DEFAULT 0,
  skips integer NOT NULL DEFAULT 0,
  PRIMARY KEY (automation, repo_key)
);

-- Endings that nobody has been told of yet.
CREATE TABLE pullwright.endings (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  job_id text NOT NULL,
  status text NOT NULL,
  outcome text,
  reason text,
  -- The length of the streak that this ending added to, else 0.
  failures integer NOT NULL,
  skips integer NOT NULL,
  time timestamptz NOT NULL DEFAULT now()
);

-- In the transaction that ends a job, whoever ends it, so that no crash can lose a count or a notice.
CREATE FUNCTION pullwright.record_ending() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  failed integer := (NEW.status = 'failed')::int;
  -- The other skips are the normal end of a healthy run.
  skipped integer := (NEW.status = 'skipped' AND NEW.outcome NOT IN ('nothing_to_do', 'not_reproduced', 'duplicate'))::int;
  failure_streak integer := 0;
  skip_streak integer := 0;
BEGIN
  IF NEW.automation IS NOT NULL AND NEW.status <> 'cancelled' AND (NEW.request ->> 'dryRun') IS DISTINCT FROM 'true' THEN
    INSERT INTO pullwright.standings AS standing (automation, repo_key, failures, skips)
    VALUES (NEW.automation, NEW.repo_key, failed, skipped)
    ON CONFLICT (automation, repo_key) DO UPDATE SET
      -- A skip says nothing of whether the work can succeed, so it neither adds to the failures nor clears them.
      failures = (standing.failures + failed) * (failed + skipped),
      skips = (standing.skips + 1) * skipped
    RETURNING standing.failures * failed, standing.skips INTO failure_streak, skip_streak;
  END IF;
  INSERT INTO pullwright.endings (job_id, status, outcome, reason, failures, skips)
  VALUES (NEW.id, NEW.status, NEW.outcome, NEW.reason, failure_streak, skip_streak);
  RETURN NULL;
END $$;

CREATE TRIGGER ended AFTER UPDATE OF status ON pullwright.jobs FOR EACH ROW
  WHEN (NEW.status <> OLD.status AND NEW.status NOT IN ('queued', 'running'))
  EXECUTE FUNCTION pullwright.record_ending();
CREATE TRIGGER ended_unrun AFTER INSERT ON pullwright.jobs FOR EACH ROW
  WHEN (NEW.outcome <> 'paused')
  EXECUTE FUNCTION pullwright.record_ending();

-- One message for one receiver, kept until it is delivered or given up.
CREATE TABLE pullwright.notices (
  id text PRIMARY KEY,
  position bigint GENERATED ALWAYS AS IDENTITY,
  receiver text NOT NULL,
  notice json NOT NULL,
  tries integer NOT NULL DEFAULT 0,
  next_try timestamptz NOT NULL
);

CREATE INDEX notices_by_next_try ON pullwright.notices (receiver, next_try);

-- What models cost, by UTC day. `automation` is '' for jobs of none.
CREATE TABLE pullwright.spending (
  automation text NOT NULL,
  day date NOT NULL,
  usd numeric NOT NULL,
  PRIMARY KEY (day, automation)
);

-- The most that each request now under way can cost. A row counts only while its attempt holds the job's lease.
CREATE TABLE pullwright.reservations (
  id text PRIMARY KEY,
  job_id text NOT NULL REFERENCES pullwright.jobs ON DELETE CASCADE,
  attempt integer NOT NULL,
  usd numeric NOT NULL
);

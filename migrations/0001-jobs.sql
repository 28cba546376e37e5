-- `json`, not `jsonb`, wherever the order of keys must survive or the text is a model's own.
CREATE TABLE pullwright.jobs (
  id text PRIMARY KEY,
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  key text UNIQUE,
  -- Of the request as first submitted: a retry may change `request`, and a repeated key must still match.
  request_hash text NOT NULL,
  request json NOT NULL,
  repo_key text NOT NULL,
  trigger jsonb NOT NULL,
  automation text GENERATED ALWAYS AS (trigger ->> 'automation') STORED,
  priority smallint NOT NULL DEFAULT 0,
  status text NOT NULL DEFAULT 'queued',
  outcome text,
  reason text,
  progress json NOT NULL,
  last_seq integer NOT NULL DEFAULT 0,
  -- The fence: a worker's writes count only while this is the number that it claimed.
  attempt integer NOT NULL DEFAULT 0,
  -- What the receipt shows. Unlike `attempt`, it does not count a claim that follows a hand-over or a postponement.
  attempts integer NOT NULL DEFAULT 0,
  crashes integer NOT NULL DEFAULT 0,
  worker text,
  lease_expires_at timestamptz,
  -- Set while a job that a worker handed back is queued.
  resume_at timestamptz,
  cancelled_by text,
  publishing boolean NOT NULL DEFAULT false,
  -- The pull request that it opened, updated or followed up. Its state goes on changing after the job's log has ended.
  pull_request integer,
  pull_request_state text,
  trajectory_removed boolean NOT NULL DEFAULT false,
  created_at timestamptz NOT NULL DEFAULT now(),
  finished_at timestamptz
);

CREATE INDEX jobs_by_status ON pullwright.jobs (status, position);
CREATE INDEX jobs_by_outcome ON pullwright.jobs (outcome, position) WHERE outcome IS NOT NULL;
CREATE INDEX jobs_by_repo ON pullwright.jobs (repo_key, position);
CREATE INDEX jobs_active ON pullwright.jobs (repo_key, status, position) WHERE status IN ('queued', 'running');

CREATE TABLE pullwright.events (
  job_id text NOT NULL REFERENCES pullwright.jobs ON DELETE CASCADE,
  seq integer NOT NULL,
  type text NOT NULL,
  version smallint NOT NULL,
  time timestamptz NOT NULL,
  data json NOT NULL,
  PRIMARY KEY (job_id, seq)
);

CREATE FUNCTION pullwright.refuse_update() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;

CREATE TRIGGER append_only BEFORE UPDATE ON pullwright.events EXECUTE FUNCTION pullwright.refuse_update();

CREATE TABLE pullwright.commits (
  job_id text NOT NULL REFERENCES pullwright.jobs ON DELETE CASCADE,
  commit text NOT NULL,
  object text NOT NULL,
  patch bytea NOT NULL,
  PRIMARY KEY (job_id, commit)
);

-- Every commit that we set out to push. A branch whose head is not here belongs to a person.
CREATE TABLE pullwright.publications (
  repo_key text NOT NULL,
  branch text NOT NULL,
  commit text NOT NULL,
  job_id text NOT NULL REFERENCES pullwright.jobs,
  -- Set for a commit that was added to a branch, and not for one that replaced it.
  parent text,
  PRIMARY KEY (repo_key, branch, commit)
);

CREATE INDEX jobs_in_turn ON pullwright.jobs (repo_key, priority DESC, position) WHERE status = 'queued';
CREATE INDEX jobs_with_trajectory ON pullwright.jobs (finished_at) WHERE finished_at IS NOT NULL AND NOT trajectory_removed;

-- The agent's workspace as it stood at the event `seq`: a patch to the base, or NULL if it is that of the row before.
CREATE TABLE pullwright.checkpoints (
  job_id text NOT NULL REFERENCES pullwright.jobs ON DELETE CASCADE,
  seq integer NOT NULL,
  patch bytea,
  PRIMARY KEY (job_id, seq)
);

-- Model calls under way or waiting, at the providers that have a cap. A row counts only while its attempt holds a lease.
CREATE TABLE pullwright.provider_calls (
  id text PRIMARY KEY,
  position bigint GENERATED ALWAYS AS IDENTITY,
  provider text NOT NULL,
  job_id text NOT NULL REFERENCES pullwright.jobs ON DELETE CASCADE,
  attempt integer NOT NULL
);

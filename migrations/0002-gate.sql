-- What the checks gave on a base commit, by a hash of the commit, the setup's snapshot and the checks.
CREATE TABLE pullwright.baselines (
  key text PRIMARY KEY,
  result json NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX baselines_by_age ON pullwright.baselines (created_at);

-- Every test behind a verdict. The receipt holds only their counts and digest.
CREATE TABLE pullwright.test_results (
  job_id text NOT NULL REFERENCES pullwright.jobs ON DELETE CASCADE,
  commit text NOT NULL,
  checks json NOT NULL,
  PRIMARY KEY (job_id, commit)
);

-- Apart from the receipt, which is rewritten with every event. The id is the SHA-256 of the image.
CREATE TABLE pullwright.screenshots (
  job_id text NOT NULL REFERENCES pullwright.jobs ON DELETE CASCADE,
  id text NOT NULL,
  image bytea NOT NULL,
  PRIMARY KEY (job_id, id)
);
